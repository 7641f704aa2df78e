#include "core/model/onnx/export.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/one_hot.h"
#include "core/model/onnx/graph.h"

namespace ballast::model {
namespace {

using onnx::Element;
using onnx::Node;

// Protobuf's limit of 2 GiB, less room for the graph.
constexpr int64_t kLargestFile = 2000 * kMiB;
// The most copies of the numbers that are held while they are encoded.
constexpr int kCopies = 5;
// In the order of svm::KernelKind.
constexpr std::string_view kKernelNames[] = {"LINEAR", "POLY", "RBF", "SIGMOID"};

class Exporter {
 public:
  explicit Exporter(const Model& model) : model_(model), machine_(model.machine) {}

  absl::StatusOr<std::string> Run() && {
    std::vector<std::string> parts = AddCategories();
    if (model_.encoding.numeric_width() > 0) parts.push_back(AddNumbers());
    const std::string features = graph_.Add(Node::Standard("Concat").Int("axis", 1), parts);
    svm::IsClassifier(machine_.type) ? AddClassifier(features) : AddRegressor(features);
    if (finite_) return graph_.Serialize(description_);
    return absl::OutOfRangeError(
        "the model holds a number beyond the range of float32, in which ONNX computes");
  }

 private:
  float Narrow(double value) {
    const auto narrow = static_cast<float>(value);
    finite_ &= std::isfinite(narrow);
    return narrow;
  }

  std::vector<float> Narrow(const std::vector<double>& values, double factor = 1) {
    std::vector<float> narrow;
    narrow.reserve(values.size());
    for (const double value : values) narrow.push_back(Narrow(factor * value));
    return narrow;
  }

  void Describe(std::string_view input, size_t index, int column) {
    absl::StrAppend(&description_, input, " ", index, ": ", Printable(model_.columns[column]),
                    "\n");
  }

  // Returns the features of each categorical column.
  std::vector<std::string> AddCategories() {
    const std::vector<table::CategoricalColumn>& columns = model_.encoding.categorical;
    if (!columns.empty()) graph_.AddInput("categories", Element::kString, columns.size());
    std::vector<std::string> parts;
    for (size_t i = 0; i < columns.size(); ++i) {
      Describe("categories", i, columns[i].column);
      if (columns[i].categories.size() == 0) continue;
      const std::string cells =
          graph_.Add(Node::Standard("Gather").Int("axis", 1), {"categories", graph_.Constant(i)});
      parts.push_back(graph_.Add(Node::Ml("OneHotEncoder")
                                     .Strings("cats_strings", columns[i].categories.values())
                                     .Int("zeros", 1),
                                 {cells}));
    }
    return parts;
  }

  std::string AddNumbers() {
    int64_t width = 0;
    for (const table::NumericColumn& column : model_.encoding.numeric) {
      Describe("numbers", width, column.column);
      width += column.width;
    }
    graph_.AddInput("numbers", Element::kFloat, width);
    std::vector<float> fills(width, 0);
    std::vector<float> offsets(width, 0);
    std::vector<float> divisors(width, 1);
    for (const table::Adjustment& by : model_.encoding.adjustments) {
      fills[by.column] = Narrow(by.fill);
      offsets[by.column] = Narrow(by.offset);
      divisors[by.column] = Narrow(by.divisor);
      finite_ &= divisors[by.column] > 0;
    }
    const std::string missing = graph_.Add(Node::Standard("IsNaN"), {"numbers"});
    const std::string filled =
        graph_.Add(Node::Standard("Where"), {missing, graph_.Constant(fills), "numbers"});
    const std::string moved = graph_.Add(Node::Standard("Sub"), {filled, graph_.Constant(offsets)});
    return graph_.Add(Node::Standard("Div"), {moved, graph_.Constant(divisors)});
  }

  std::vector<float> DenseVectors() {
    const kernels::MatrixView vectors = model_.support_vectors.view();
    std::vector<float> dense(vectors.rows * vectors.columns);
    vectors.Visit([&](const auto* values) {
      for (size_t i = 0; !vectors.sparse() && i < dense.size(); ++i) dense[i] = Narrow(values[i]);
      for (int64_t row = 0; vectors.sparse() && row < vectors.rows; ++row) {
        for (int64_t i = vectors.row_starts[row]; i < vectors.row_starts[row + 1]; ++i) {
          dense[row * vectors.columns + vectors.value_columns[i]] = Narrow(values[i]);
        }
      }
    });
    return dense;
  }

  // A runtime adds up the vectors in float32, each with a rounding of about half the sum. Rows on
  // the boundary of one class must stay inside even if all of those go the same way.
  std::vector<double> Rho() const {
    if (machine_.type != svm::Type::kOneClass) return machine_.rho;
    const double share = (1 + model_.support_vectors.rows()) * 0x1p-25;
    return {machine_.rho[0] - share * std::abs(machine_.rho[0])};
  }

  // What the two operators share. ONNX adds its rho, where LIBSVM subtracts it.
  Node Machine(std::string_view type) {
    const svm::KernelFunction& kernel = machine_.kernel;
    Node node = Node::Ml(type);
    node.String("kernel_type", kKernelNames[static_cast<int>(kernel.kind)])
        .Floats("kernel_params", Narrow({kernel.gamma, kernel.coef0, 1.0 * kernel.degree}))
        .Floats("support_vectors", DenseVectors())
        .Floats("coefficients", Narrow(machine_.coefficients))
        .Floats("rho", Narrow(Rho(), -1));
    return node;
  }

  void AddClassifier(const std::string& features) {
    Node node = Machine("SVMClassifier");
    node.Ints("vectors_per_class", machine_.support_counts);
    std::vector<int64_t> labels;
    bool whole = arrow::is_numeric(model_.label_type->id());
    for (const std::string& name : model_.classes.values()) {
      whole &= absl::SimpleAtoi(name, &labels.emplace_back());
    }
    whole ? node.Ints("classlabels_ints", labels)
          : node.Strings("classlabels_strings", model_.classes.values());
    graph_.AddOutput("prediction", whole ? Element::kInt64 : Element::kString, 0);
    if (machine_.has_probabilities()) {
      node.Floats("prob_a", Narrow(machine_.prob_a)).Floats("prob_b", Narrow(machine_.prob_b));
      graph_.AddOutput("probabilities", Element::kFloat, labels.size());
      for (int c = 0; c < model_.classes.size(); ++c) {
        absl::StrAppend(&description_, "probabilities ", c, ": ", Printable(model_.classes[c]),
                        "\n");
      }
    }
    graph_.Add(std::move(node), {features},
               {"prediction", machine_.has_probabilities() ? "probabilities" : "scores"});
  }

  void AddRegressor(const std::string& features) {
    Node node = Machine("SVMRegressor");
    node.Int("n_supports", model_.support_vectors.rows());
    const std::string column = graph_.Add(std::move(node), {features});
    const bool one_class = machine_.type == svm::Type::kOneClass;
    const std::string name = one_class ? "decision" : "prediction";
    graph_.Add(Node::Standard("Gather").Int("axis", 1), {column, graph_.Constant(0)}, {name});
    if (one_class) {
      const std::string inside =
          graph_.Add(Node::Standard("Greater"), {name, graph_.Constant(std::vector<float>{0})});
      graph_.Add(Node::Standard("Where"), {inside, graph_.Constant(1), graph_.Constant(-1)},
                 {"prediction"});
      graph_.AddOutput("prediction", Element::kInt64, 0);
    }
    graph_.AddOutput(name, Element::kFloat, 0);
  }

  const Model& model_;
  const svm::Machine& machine_;
  onnx::Graph graph_;
  std::string description_;
  bool finite_ = true;
};

}  // namespace

absl::StatusOr<std::string> SerializeOnnx(const Model& model, Runtime& runtime) {
  const int64_t vectors = model.support_vectors.rows();
  const int64_t features = FeatureCount(model.encoding);
  if (model.precomputed() || vectors == 0 || features == 0) {
    return absl::FailedPreconditionError(
        "ONNX has no operator for a precomputed kernel, or for a model without support vectors");
  }
  // The three more rows are the fills, offsets and divisors.
  double bytes = sizeof(float) * ((vectors + 3.0) * features + model.machine.coefficients.size());
  for (const table::CategoricalColumn& column : model.encoding.categorical) {
    for (const std::string& category : column.categories.values()) bytes += category.size();
  }
  const int64_t limit = std::min(kLargestFile, runtime.host_memory_limit() / kCopies);
  if (bytes > limit) {
    return absl::OutOfRangeError(
        absl::StrCat("ONNX holds support vectors densely, and these ", vectors, " of ", features,
                     " features would take over the ", limit / kMiB, " MiB that can be written"));
  }
  RETURN_IF_ERROR(runtime.ReserveHostMemory(kCopies * bytes));
  if (model.machine.type == svm::Type::kOneClass && model.machine.has_probabilities()) {
    runtime.Warn("the exported model has lost its probabilities, which ONNX lacks for one class");
  }
  return Exporter(model).Run();
}

}  // namespace ballast::model
