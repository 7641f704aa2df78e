#include "core/model/model.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/io/text/amounts.h"
#include "core/model/label_type.h"
#include "core/model/one_hot.h"
#include "core/model/precomputed.h"
#include "core/table/lineage.h"
#include "core/table/numbers.h"

namespace ballast::model {
namespace {

absl::Status Require(bool holds, std::string_view otherwise) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(otherwise);
}

absl::Status ValidateColumns(const Model& model) {
  std::vector<int> used;
  used.reserve(model.columns.size());
  for (const auto& column : model.encoding.categorical) used.push_back(column.column);
  for (const auto& column : model.encoding.numeric) {
    used.push_back(column.column);
    RETURN_IF_ERROR(Require(column.width >= 0, "a vector's size is negative"));
  }
  for (const auto& [column, notation] : model.record.notations) {
    RETURN_IF_ERROR(Require(column >= 0 && column < std::ssize(model.columns),
                            "it has a notation for a column that it does not list"));
  }
  RETURN_IF_ERROR(Require(!used.empty(), "it has no feature columns"));
  if (model.label) used.push_back(*model.label);
  used.insert(used.end(), model.label_columns.begin(), model.label_columns.end());
  CancellableSort(used);
  RETURN_IF_ERROR(Require(used.front() >= 0 && used.back() < std::ssize(model.columns),
                          "it uses a column that it does not list"));
  return Require(std::ranges::adjacent_find(used) == used.end(), "it uses a column twice");
}

absl::Status ValidateAdjustments(const table::FeatureEncoding& encoding) {
  const int64_t width = encoding.numeric_width();
  RETURN_IF_ERROR(Require(encoding.sparse || std::ssize(encoding.adjustments) == width,
                          "its scaling does not cover its numbers"));
  int32_t previous = -1;
  for (const table::Adjustment& adjustment : encoding.adjustments) {
    RETURN_IF_ERROR(Require(adjustment.column > previous && adjustment.column < width,
                            "its scaling is out of order or out of range"));
    previous = adjustment.column;
    const double numbers[] = {adjustment.fill, adjustment.offset, adjustment.divisor};
    RETURN_IF_ERROR(Require(svm::AllFinite<double>(numbers) && adjustment.divisor > 0 &&
                                !(encoding.sparse && adjustment.offset != 0),
                            "its scaling holds an impossible number"));
  }
  const std::vector<int32_t>& flagged = encoding.missing_features;
  return Require(flagged.empty() ||
                     (flagged.front() >= 0 && flagged.back() < width &&
                      std::ranges::adjacent_find(flagged, std::greater_equal()) == flagged.end()),
                 "its is-missing features are out of order or out of range");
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
  const bool finite = vectors.Visit([&](const auto* values) {
    return svm::AllFinite(std::span(values, vectors.stored_values()));
  });
  return Require(finite, "a support vector holds a number that is not finite");
}

absl::Status ValidateLabelSets(const Model& model) {
  const int64_t labels = model.machine.decision_count();
  const int64_t columns = model.label_columns.size();
  const arrow::Type::type type = model.label_type ? model.label_type->id() : arrow::Type::NA;
  return Require(model.classes.size() == labels && columns == (model.label ? 0 : labels) &&
                     (type == arrow::Type::BOOL || type == arrow::Type::INT64) &&
                     model.spellings.empty() && !model.first_is_positive && !model.imported,
                 "its labels and its machine do not match");
}

absl::Status ValidateThresholds(const Model& model) {
  const auto is_finite = [](const Threshold& threshold) { return std::isfinite(threshold.value); };
  return Require(model.thresholds.empty() || (model.thresholds.size() == model.machine.rho.size() &&
                                              std::ranges::all_of(model.thresholds, is_finite)),
                 "its thresholds are not those of its decision values");
}

absl::Status ValidateLabel(const Model& model) {
  if (model.multi_label()) return ValidateLabelSets(model);
  RETURN_IF_ERROR(Require(model.label_columns.empty(), "it has several labels, but one machine"));
  const std::vector<std::string>& classes = model.classes.values();
  RETURN_IF_ERROR(Require(model.label_type && TypedLabels(classes, model.label_type).ok(),
                          "a class does not fit the label's type"));
  const auto same_number = [](const std::string& a, const std::string& b) {
    const std::optional<io::Number> spelled = io::ParseAmount(a, '.');
    return spelled && spelled->value == table::ParseNumber(b);
  };
  RETURN_IF_ERROR(
      Require(model.spellings.empty() || std::ranges::equal(model.spellings, classes, same_number),
              "its spellings are not those of its classes"));
  RETURN_IF_ERROR(Require(!model.first_is_positive || classes.size() == 2,
                          "it has a positive class, but not two classes"));
  bool fits = model.classes.size() == model.machine.class_count();
  if (svm::IsRegressor(model.machine.type)) {
    fits = classes.empty() && model.label_type->id() == arrow::Type::DOUBLE;
  } else if (model.machine.type == svm::Type::kOneClass) {
    fits = classes == OneClassLabels().values();
  }
  return Require(fits, "its label and its machine differ in their classes");
}

absl::Status ValidateSupport(const Model& model) {
  const kernels::MatrixView vectors = model.support_vectors.view();
  const std::vector<int64_t>& rows = model.support_rows;
  RETURN_IF_ERROR(Require(
      rows.empty() || (std::ssize(rows) == vectors.rows && *std::ranges::min_element(rows) >= 0),
      "its row numbers are not those of its support vectors"));
  const int64_t features = FeatureCount(model.encoding);
  if (!model.precomputed()) return ValidateVectors(vectors, features);
  RETURN_IF_ERROR(ValidateVectors(vectors, 1));
  const auto is_serial = [&](double serial) {
    return IsSerial(serial, model.serial_first ? features - 1 : features);
  };
  return Require(!vectors.sparse() && std::ranges::all_of(FirstColumn(vectors), is_serial),
                 "a support vector's serial number is out of range");
}

}  // namespace

table::Vocabulary OneClassLabels() {
  table::Vocabulary labels;
  labels.Add("1");
  labels.Add("-1");
  return labels;
}

absl::Status Validate(const Model& model) {
  RETURN_IF_ERROR(ValidateColumns(model));
  RETURN_IF_ERROR(ValidateAdjustments(model.encoding));
  RETURN_IF_ERROR(
      Require(!model.imported || (IsOneVector(model.encoding) && model.encoding.sparse &&
                                  model.encoding.adjustments.empty()),
              "it has a feature encoding, though it came from LIBSVM's format"));
  RETURN_IF_ERROR(ValidateLabel(model));
  RETURN_IF_ERROR(ValidateThresholds(model));
  RETURN_IF_ERROR(ValidateSupport(model));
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
