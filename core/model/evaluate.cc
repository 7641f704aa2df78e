#include "core/model/evaluate.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/predict.h"
#include "core/table/classes.h"
#include "core/table/lineage.h"
#include "core/table/messages.h"

namespace ballast::model {
namespace {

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

void MeasureEstimates(const PredictResult& predicted, std::span<const int64_t> rows,
                      Evaluation& result) {
  std::vector<double> labels;
  labels.reserve(rows.size());
  for (const int64_t row : rows) labels.push_back(predicted.actual_numbers[row]);
  result.measures = evaluate::MeasureEstimates(labels, Gather(*predicted.table, 0, rows));
}

void MeasureClasses(const PredictResult& predicted, std::span<const int64_t> rows,
                    Evaluation& result) {
  const int classes = predicted.scores.predicted.size();
  std::vector<int32_t> actual;
  std::vector<int32_t> guessed;
  for (const int64_t row : rows) {
    const int32_t label = predicted.actual_classes[row];
    actual.push_back(label == table::kUnseen ? classes : label);
    guessed.push_back(predicted.row_classes[row]);
  }
  if (classes == 2 && !result.positive) {
    result.positive = std::ranges::count(actual, 1) < std::ranges::count(actual, 0) ? 1 : 0;
  }
  result = MeasurePredictions(actual, guessed, Gather(*predicted.table, 1, rows), classes,
                              result.positive);
}

}  // namespace

absl::StatusOr<std::optional<int32_t>> NamedPositive(const table::Vocabulary& classes,
                                                     const EvaluateOptions& options) {
  if (options.positive.empty()) return std::nullopt;
  if (classes.size() != 2) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--positive is for a model of two classes, and this one has ", classes.size()));
  }
  ASSIGN_OR_RETURN(const int32_t named, table::Classes{.names = classes}.Find(options.positive));
  return named;
}

Evaluation MeasurePredictions(std::span<const int32_t> actual, std::span<const int32_t> predicted,
                              std::vector<double> decisions, int class_count,
                              std::optional<int32_t> positive) {
  Evaluation result = {.rows = std::ssize(actual),
                       .confusion = evaluate::Confuse(actual, predicted, class_count + 1),
                       .positive = positive};
  result.measures = evaluate::MeasureClasses(result.confusion, positive);
  if (decisions.empty()) return result;
  if (!positive) {
    result.measures.merge(evaluate::MeasurePairs(actual, decisions, class_count));
    return result;
  }
  for (double& decision : decisions) decision *= ScoreSign(*positive);
  result.curve = evaluate::TraceCurve(actual, decisions, *positive);
  result.measures.merge(evaluate::MeasureCurve(result.curve));
  return result;
}

absl::Status WarnOfSyntheticRows(const io::Source& source, Runtime& runtime) {
  const int column = source.schema()->GetFieldIndex(std::string(table::kLineageColumns.front()));
  if (column < 0) return absl::OkStatus();
  table::Vocabulary marks;
  marks.Add("true");
  marks.Add("1");
  int64_t synthetic = 0;
  const auto count = [&](const io::Batch& batch) -> absl::Status {
    ASSIGN_OR_RETURN(const table::Cells cells, table::Cells::Of(batch.data->column(0)));
    std::vector<int32_t> codes(cells.codes.size());
    marks.Encode(cells, codes.data());
    synthetic += std::ranges::count_if(codes, [](int32_t code) { return code >= 0; });
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(source.Scan(
      {.columns = std::vector{column}, .progress = runtime.BeginPhase(Phase::kRead)}, count));
  if (synthetic > 0) {
    runtime.Warn(absl::StrCat("oversampling made ", synthetic, " of the ",
                              table::Count(source.rows(), "row"),
                              ", which flatters any model; measure it on real rows that were set "
                              "aside before oversampling"));
  }
  return absl::OkStatus();
}

absl::StatusOr<Evaluation> Evaluate(const Model& model, const io::Source& source,
                                    const EvaluateOptions& options, Runtime& runtime) {
  Evaluation result;
  ASSIGN_OR_RETURN(result.positive, NamedPositive(model.classes, options));
  if (!model.label) {
    return absl::FailedPreconditionError(
        "the model was trained without a label column; name one of 1 and -1 with --label");
  }
  RETURN_IF_ERROR(WarnOfSyntheticRows(source, runtime));
  const bool regression = svm::IsRegressor(model.machine.type);
  ASSIGN_OR_RETURN(
      const PredictResult predicted,
      Predict(model, source, {.decision_values = !regression, .keep_labels = true}, runtime));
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
  result.rows = rows.size();
  if (result.rows < source.rows()) {
    runtime.Warn(absl::StrCat("left out ", table::Count(source.rows() - result.rows, "row"),
                              " with no label"));
  }
  (regression ? MeasureEstimates : MeasureClasses)(predicted, rows, result);
  return result;
}

}  // namespace ballast::model
