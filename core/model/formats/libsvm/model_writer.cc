#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

#include "base/cancellation.h"
#include "core/io/text_output/cell_writer.h"
#include "core/model/formats/libsvm/model_text.h"
#include "core/model/one_hot.h"
#include "core/model/precomputed.h"
#include "core/table/messages.h"

namespace ballast::model {
namespace {

using svm::KernelKind;

// The classes as C's int, if each is spelled as one.
std::optional<std::vector<int32_t>> WholeLabels(const Model& model) {
  std::vector<int32_t> labels;
  for (const std::string& name : model.classes.values()) {
    int32_t& label = labels.emplace_back();
    if (!absl::SimpleAtoi(name, &label) || absl::StrCat(label) != name) return std::nullopt;
  }
  return labels;
}

template <typename T>
void AppendLine(std::string_view key, const std::vector<T>& values, std::string& out) {
  out += key;
  for (const T value : values) {
    out += ' ';
    io::AppendNumber(value, out);
  }
  out += '\n';
}

void AppendKernel(const svm::KernelFunction& kernel, std::string& out) {
  absl::StrAppend(&out, "kernel_type ", kLibsvmKernels[static_cast<int>(kernel.kind)], "\n");
  if (kernel.kind == KernelKind::kLinear || kernel.kind == KernelKind::kPrecomputed) return;
  if (kernel.kind == KernelKind::kPolynomial) AppendLine<int>("degree", {kernel.degree}, out);
  AppendLine<double>("gamma", {kernel.gamma}, out);
  if (kernel.kind != KernelKind::kRbf) AppendLine<double>("coef0", {kernel.coef0}, out);
}

void AppendHeader(const Model& model, std::string& out) {
  const svm::Machine& machine = model.machine;
  const bool classifies = svm::IsClassifier(machine.type);
  absl::StrAppend(&out, "svm_type ", kLibsvmTypes[static_cast<int>(machine.type)], "\n");
  AppendKernel(machine.kernel, out);
  AppendLine<int>("nr_class", {classifies ? machine.class_count() : 2}, out);
  AppendLine<int64_t>("total_sv", {model.support_vectors.rows()}, out);
  AppendLine("rho", machine.rho, out);
  if (classifies) {
    std::vector<int32_t> numbered(machine.class_count());
    std::iota(numbered.begin(), numbered.end(), 1);
    AppendLine("label", WholeLabels(model).value_or(numbered), out);
  }
  if (!machine.prob_a.empty()) AppendLine("probA", machine.prob_a, out);
  if (!machine.prob_b.empty()) AppendLine("probB", machine.prob_b, out);
  if (!machine.density_marks.empty()) AppendLine("prob_density_marks", machine.density_marks, out);
  if (classifies) AppendLine("nr_sv", machine.support_counts, out);
  out += "SV\n";
}

template <typename T>
void AppendFeatures(const T* values, const kernels::MatrixView& vectors, int64_t row,
                    int64_t first_index, std::string& out) {
  const int64_t begin = vectors.sparse() ? vectors.row_starts[row] : row * vectors.columns;
  const int64_t end = vectors.sparse() ? vectors.row_starts[row + 1] : begin + vectors.columns;
  for (int64_t i = begin; i < end; ++i) {
    if (values[i] == 0) continue;
    io::AppendNumber(first_index + (vectors.sparse() ? vectors.value_columns[i] : i - begin), out);
    out += ':';
    io::AppendNumber<double>(values[i], out);
    out += ' ';
  }
}

}  // namespace

int FirstLibsvmIndex(const Model& model) {
  return IsOneVector(model.encoding) && model.encoding.sparse ? 0 : 1;
}

bool UsesIndexZero(const Model& model) {
  if (model.precomputed() || FirstLibsvmIndex(model) != 0) return false;
  return std::ranges::any_of(FirstColumn(model.support_vectors.view()),
                             [](double value) { return value != 0; });
}

std::vector<std::string> LibsvmLosses(const Model& model) {
  std::vector<std::string> losses;
  const auto scales = [](const table::Adjustment& by) { return by.offset != 0 || by.divisor != 1; };
  if (std::ranges::any_of(model.encoding.adjustments, scales)) losses.emplace_back("its scaling");
  std::vector<std::string> categorical;
  categorical.reserve(model.encoding.categorical.size());
  for (const auto& column : model.encoding.categorical) {
    categorical.push_back(model.columns[column.column]);
  }
  if (!categorical.empty()) losses.push_back("the categories of " + table::ListOf(categorical));
  if (!model.encoding.missing_features.empty())
    losses.emplace_back("its features for missing cells");
  if (!WholeLabels(model)) {
    losses.push_back(absl::StrCat("its classes (", table::ListOf(model.classes.values()),
                                  "), which are not all whole numbers of 32 bits"));
  }
  return losses;
}

std::string SerializeLibsvmModel(const Model& model) {
  std::string out;
  AppendHeader(model, out);
  const std::span<const double> coefficients = model.machine.coefficients;
  const kernels::MatrixView vectors = model.support_vectors.view();
  for (int64_t row = 0; row < vectors.rows; ++row) {
    ThrowIfCancelled();
    for (size_t i = row; i < coefficients.size(); i += vectors.rows) {
      io::AppendNumber(coefficients[i], out);
      out += ' ';
    }
    vectors.Visit([&](const auto* values) {
      if (model.precomputed()) {
        absl::StrAppend(&out, "0:", static_cast<int64_t>(values[row]), " ");
      } else {
        AppendFeatures(values, vectors, row, FirstLibsvmIndex(model), out);
      }
    });
    out += '\n';
  }
  return out;
}

}  // namespace ballast::model
