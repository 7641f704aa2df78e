#include "core/model/predict/evaluate.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/evaluate/class_scores.h"
#include "core/evaluate/synthetic_rows.h"
#include "core/model/class_order.h"
#include "core/model/predict/column_mapping.h"
#include "core/model/predict/predict.h"
#include "core/runtime/memory.h"
#include "core/table/classes.h"
#include "core/table/lineage.h"

namespace ballast::model {
namespace {

// A row's prediction, label and score, its place in their ranking, and its point on the curve.
constexpr double kBytesPerScoredRow = 136;

// Evenly spaced rows of those columns, or all of them if they fit.
absl::StatusOr<table::Rows> SampleRows(const io::Source& source, const std::vector<int>& columns,
                                       Runtime& runtime) {
  const int64_t limit = MemoryShare(runtime, MemoryUse::kEvaluationSample);
  arrow::FieldVector fields;
  for (const int column : columns) fields.push_back(source.schema()->field(column));
  table::Rows rows(arrow::schema(std::move(fields)));
  const auto take = [&](const io::Batch& batch) -> absl::Status {
    const table::Block block = {.batch = batch.data, .first_row = batch.first_row};
    if (block.size() == 0) return absl::OkStatus();
    const double all_bytes = 1.0 * block.bytes() / block.size() * source.rows();
    const int64_t step = 1 + all_bytes / limit;
    std::vector<int32_t> positions;
    for (int64_t i = (step - batch.first_row % step) % step; i < block.size(); i += step) {
      positions.push_back(i);
    }
    ASSIGN_OR_RETURN(table::Block kept, block.Take(positions));
    rows.Append(std::move(kept));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      source.Scan({.columns = columns, .progress = runtime.BeginPhase(Phase::kRead)}, take));
  return rows;
}

// Looks at the model's columns, and at any lineage.
absl::Status RefuseSyntheticRows(const Model& model, const io::Source& source, Runtime& runtime) {
  ASSIGN_OR_RETURN(ColumnMapping mapping, MapColumns(model, source, runtime));
  if (!mapping.label) return absl::OkStatus();
  for (int column = 0; column < source.schema()->num_fields(); ++column) {
    if (table::IsLineage(source.schema()->field(column)->name()) &&
        std::ranges::count(mapping.columns, column) == 0) {
      mapping.columns.push_back(column);
    }
  }
  std::vector<table::Role> roles(mapping.columns.size(), table::Role::kCarried);
  for (const auto& column : mapping.encoding.numeric) roles[column.column] = table::Role::kNumeric;
  for (const auto& column : mapping.encoding.categorical)
    roles[column.column] = table::Role::kCategorical;
  roles[*mapping.label] = table::Role::kLabel;
  ASSIGN_OR_RETURN(const table::Rows rows, SampleRows(*mapping.source, mapping.columns, runtime));
  RETURN_IF_ERROR(runtime.ReserveHostMemory(3 * rows.bytes()));
  return evaluate::RefuseSyntheticRows(rows, roles, runtime.pool());
}

// The given rows of the table's float64 columns from `first` on, row-major.
std::vector<double> Gather(const arrow::Table& table, int first, std::span<const int64_t> rows) {
  const int64_t width = table.num_columns() - first;
  std::vector<double> values(rows.size() * width);
  for (int64_t column = 0; column < width; ++column) {
    size_t next = 0;
    int64_t start = 0;
    for (const auto& chunk : table.column(first + column)->chunks()) {
      const auto& numbers = static_cast<const arrow::DoubleArray&>(*chunk);
      for (; next < rows.size() && rows[next] < start + numbers.length(); ++next) {
        values[next * width + column] = numbers.Value(rows[next] - start);
      }
      start += numbers.length();
    }
  }
  return values;
}

Evaluation MeasureEstimates(const PredictResult& predicted, std::span<const int64_t> rows) {
  std::vector<double> labels;
  labels.reserve(rows.size());
  for (const int64_t row : rows) labels.push_back(predicted.actual_numbers[row]);
  return {.rows = std::ssize(rows),
          .measures = evaluate::MeasureEstimates(labels, Gather(*predicted.table, 0, rows))};
}

absl::StatusOr<Evaluation> MeasureClasses(const Model& model, const PredictResult& predicted,
                                          std::span<const int64_t> rows,
                                          std::optional<int32_t> positive) {
  const int classes = model.classes.size();
  std::vector<int32_t> actual;
  std::vector<int32_t> guessed;
  for (const int64_t row : rows) {
    const int32_t label = predicted.actual_classes[row];
    actual.push_back(label == table::kUnseen ? classes : label);
    guessed.push_back(predicted.row_classes[row]);
  }
  if (classes == 2 && !positive) {
    const table::Classes counted = {
        .names = model.classes,
        .counts = {std::ranges::count(actual, 0), std::ranges::count(actual, 1)}};
    ASSIGN_OR_RETURN(positive, ChoosePositive(counted, ""));
  }
  std::vector<double> scores = Gather(*predicted.table, 1, rows);
  if (classes <= 2)
    return MeasurePredictions(actual, guessed, std::move(scores), classes, positive);
  Evaluation result = MeasurePredictions(actual, guessed, {}, classes, positive);
  result.measures.merge(evaluate::MeasureClassScores(actual, scores, classes));
  return result;
}

}  // namespace

absl::StatusOr<std::optional<int32_t>> StatedPositive(const Model& model,
                                                      const EvaluateOptions& options) {
  if (options.positive.empty()) return model.first_is_positive ? std::optional(0) : std::nullopt;
  ASSIGN_OR_RETURN(const int32_t named, ChoosePositive({.names = model.classes}, options.positive));
  return named;
}

Evaluation MeasurePredictions(std::span<const int32_t> actual, std::span<const int32_t> predicted,
                              std::vector<double> decisions, int class_count,
                              std::optional<int32_t> positive) {
  Evaluation result = {.rows = std::ssize(actual),
                       .confusion = evaluate::CountConfusion(actual, predicted, class_count + 1),
                       .positive = positive};
  result.measures = evaluate::MeasureClasses(result.confusion, positive);
  if (decisions.empty()) return result;
  if (!positive) {
    result.measures.merge(evaluate::MeasureOneVsRest(actual, decisions, class_count));
    return result;
  }
  for (double& decision : decisions) decision *= *positive == 0 ? 1 : -1;
  result.curve = evaluate::TraceCurve(actual, decisions, *positive);
  result.measures.merge(evaluate::MeasureCurve(result.curve));
  return result;
}

absl::StatusOr<Evaluation> Evaluate(const Model& model, const io::Source& source,
                                    const EvaluateOptions& options, Runtime& runtime) {
  ASSIGN_OR_RETURN(const std::optional<int32_t> positive, StatedPositive(model, options));
  if (!model.label) {
    return absl::FailedPreconditionError(
        "the model was trained without a label column; use `label` to name a column that holds 1 "
        "and -1");
  }
  RETURN_IF_ERROR(ReserveMemory(runtime, kBytesPerScoredRow * source.rows(),
                                absl::StrCat("the scores of ", source.rows(), " rows"),
                                "evaluate on a sample"));
  if (svm::IsClassifier(model.machine.type) && !model.precomputed() &&
      !evaluate::kAllowSynthetic.In(options.fields)) {
    RETURN_IF_ERROR(RefuseSyntheticRows(model, source, runtime));
  }
  const bool regression = svm::IsRegressor(model.machine.type);
  ASSIGN_OR_RETURN(
      const PredictResult predicted,
      Predict(model, source,
              {.fields = options.fields, .keep_labels = true, .class_scores = !regression},
              runtime));
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < predicted.table->num_rows(); ++row) {
    const bool missing = regression ? std::isnan(predicted.actual_numbers[row])
                                    : predicted.actual_classes[row] == table::kMissing;
    if (!missing) rows.push_back(row);
  }
  if (rows.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(source.name(), " has no labels to compare with, which the model expects in a ",
                     "column ", Quoted(model.columns[*model.label])));
  }
  ASSIGN_OR_RETURN(Evaluation result, regression
                                          ? MeasureEstimates(predicted, rows)
                                          : MeasureClasses(model, predicted, rows, positive));
  result.unlabelled = source.rows() - result.rows;
  result.cells = predicted.cells;
  return result;
}

}  // namespace ballast::model
