#include "core/model/model.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "core/model/label_type.h"
#include "core/model/one_hot.h"
#include "core/table/lineage.h"

namespace ballast::model {
namespace {

absl::Status Require(bool holds, std::string_view otherwise) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(otherwise);
}

template <typename T>
bool AllFinite(std::span<const T> values) {
  return std::ranges::all_of(values, [](T value) { return std::isfinite(value); });
}

absl::Status ValidateColumns(const Model& model) {
  std::vector<int> used = {model.label};
  for (const auto& column : model.encoding.categorical) used.push_back(column.column);
  for (const auto& column : model.encoding.numeric) {
    used.push_back(column.column);
    RETURN_IF_ERROR(Require(column.width >= 0, "a vector's size is negative"));
  }
  std::ranges::sort(used);
  RETURN_IF_ERROR(Require(used.front() >= 0 && used.back() < std::ssize(model.columns),
                          "it uses a column that it does not list"));
  RETURN_IF_ERROR(Require(used.size() > 1, "it has no feature columns"));
  return Require(std::ranges::adjacent_find(used) == used.end(), "it uses a column twice");
}

absl::Status ValidateAdjustments(const table::Encoding& encoding) {
  const int64_t width = encoding.numeric_width();
  RETURN_IF_ERROR(Require(encoding.sparse || std::ssize(encoding.adjustments) == width,
                          "its scaling does not cover its numbers"));
  int32_t previous = -1;
  for (const table::Adjustment& adjustment : encoding.adjustments) {
    RETURN_IF_ERROR(Require(adjustment.column > previous && adjustment.column < width,
                            "its scaling is out of order or out of range"));
    previous = adjustment.column;
    const double numbers[] = {adjustment.fill, adjustment.offset, adjustment.divisor};
    RETURN_IF_ERROR(Require(AllFinite<double>(numbers) && adjustment.divisor > 0 &&
                                !(encoding.sparse && adjustment.offset != 0),
                            "its scaling holds an impossible number"));
  }
  return absl::OkStatus();
}

absl::Status ValidateVectors(const kernels::MatrixView& vectors, int64_t features) {
  RETURN_IF_ERROR(
      Require(vectors.columns == features, "its support vectors are not as wide as its features"));
  for (int64_t row = 0; vectors.sparse() && row < vectors.rows; ++row) {
    const std::span columns(vectors.value_columns + vectors.row_starts[row],
                            vectors.value_columns + vectors.row_starts[row + 1]);
    RETURN_IF_ERROR(
        Require(columns.empty() ||
                    (columns.front() >= 0 && columns.back() < features &&
                     std::ranges::adjacent_find(columns, std::greater_equal()) == columns.end()),
                "a support vector's columns are out of order or out of range"));
  }
  const bool finite = vectors.Visit(
      [&](const auto* values) { return AllFinite(std::span(values, vectors.stored_values())); });
  return Require(finite, "a support vector holds a number that is not finite");
}

}  // namespace

absl::Status Validate(const Model& model) {
  RETURN_IF_ERROR(ValidateColumns(model));
  RETURN_IF_ERROR(ValidateAdjustments(model.encoding));
  RETURN_IF_ERROR(Require(model.classes.size() == model.machine.class_count(),
                          "its label and its machine differ in the number of classes"));
  RETURN_IF_ERROR(
      Require(model.label_type && TypedLabels(model.classes.values(), model.label_type).ok(),
              "a class does not fit the label's type"));
  RETURN_IF_ERROR(ValidateVectors(model.support_vectors.view(), FeatureCount(model.encoding)));
  return Require(svm::CheckMachine(model.machine, model.support_vectors.view()).ok(),
                 "its machine holds an impossible number, or does not match its support vectors");
}

bool HasNamedColumns(const arrow::Schema& schema) {
  for (int i = 0; i < schema.num_fields(); ++i) {
    const std::string& name = schema.field(i)->name();
    if (name != absl::StrCat("column_", i + 1) && !table::IsLineage(name)) return true;
  }
  return false;
}

}  // namespace ballast::model
