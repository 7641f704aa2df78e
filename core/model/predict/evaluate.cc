#include "core/model/predict/evaluate.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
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
#include "core/model/row_labels.h"
#include "core/runtime/memory.h"
#include "core/table/classes.h"
#include "core/table/lineage.h"
#include "core/table/messages.h"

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
  if (!mapping.label && mapping.label_columns.empty()) return absl::OkStatus();
  for (int column = 0; column < source.schema()->num_fields(); ++column) {
    if (table::IsLineage(source.schema()->field(column)->name()) &&
        std::ranges::count(mapping.columns, column) == 0) {
      mapping.columns.push_back(column);
    }
  }
  if (mapping.columns.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const table::Rows rows, SampleRows(*mapping.source, mapping.columns, runtime));
  std::vector<table::Role> roles(mapping.columns.size(), table::Role::kCarried);
  for (const auto& column : mapping.encoding.numeric) roles[column.column] = table::Role::kNumeric;
  for (const auto& column : mapping.encoding.categorical)
    roles[column.column] = table::Role::kCategorical;
  if (mapping.label) roles[*mapping.label] = table::Role::kLabel;
  RETURN_IF_ERROR(runtime.ReserveHostMemory(3 * rows.bytes()));
  if (svm::IsRegressor(model.machine.type))
    return evaluate::RefuseSyntheticValues(rows, roles, runtime.pool());
  if (model.multi_label()) {
    return RefuseSyntheticLabelRows(LabelSetsOf(model, mapping), rows, roles, runtime.pool());
  }
  return evaluate::RefuseSyntheticRows(rows, roles, runtime.pool());
}

// The given rows of `width` float64 columns of the table, from `first` on, row-major.
std::vector<double> Gather(const arrow::Table& table, int first, int64_t width,
                           std::span<const int64_t> rows) {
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

// The probabilities of one class are only ranks, so they are not measured.
bool MeasuresProbabilities(const Model& model) {
  return svm::IsClassifier(model.machine.type) && model.machine.has_probabilities();
}

Evaluation MeasureEstimates(const PredictResult& predicted, std::span<const int64_t> rows) {
  std::vector<double> labels;
  labels.reserve(rows.size());
  for (const int64_t row : rows) labels.push_back(predicted.actual_numbers[row]);
  return {.rows = std::ssize(rows),
          .measures = evaluate::MeasureEstimates(labels, Gather(*predicted.table, 0, 1, rows))};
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
  const arrow::Table& table = *predicted.table;
  const int chances = MeasuresProbabilities(model) ? classes : 0;
  std::vector<double> scores = Gather(table, 1 + chances, table.num_columns() - 1 - chances, rows);
  if (classes <= 2) {
    Evaluation result = MeasurePredictions(actual, guessed, std::move(scores), classes, positive);
    if (chances > 0) AddProbabilities(actual, Gather(table, 1 + *positive, 1, rows), result);
    return result;
  }
  Evaluation result = MeasurePredictions(actual, guessed, {}, classes, positive);
  result.measures.merge(evaluate::MeasureClassScores(actual, scores, classes));
  if (chances == 0) return result;
  scores = Gather(table, 1, chances, rows);
  result.measures.merge(evaluate::MeasureClassProbabilities(actual, scores, classes));
  return result;
}

Evaluation MeasureLabelSets(const Model& model, const PredictResult& predicted,
                            std::span<const int64_t> rows) {
  const int labels = model.classes.size();
  const int chances = MeasuresProbabilities(model) ? labels : 0;
  return MeasureLabels(predicted.actual_labels,
                       Gather(*predicted.table, labels + chances, labels, rows),
                       Gather(*predicted.table, labels, chances, rows), labels);
}

// Takes every `stride`th value from `first` on, as the rows of one label.
Evaluation MeasureOneLabel(std::span<const uint8_t> actual, std::span<const double> decisions,
                           std::span<const double> chances, size_t first, size_t stride) {
  std::vector<int32_t> classes;
  std::vector<int32_t> predicted;
  std::vector<double> own_decisions;
  std::vector<double> own_chances;
  for (size_t i = first; i < actual.size(); i += stride) {
    classes.push_back(actual[i] != 0 ? 0 : 1);
    predicted.push_back(decisions[i] > 0 ? 0 : 1);
    own_decisions.push_back(decisions[i]);
    if (!chances.empty()) own_chances.push_back(chances[i]);
  }
  Evaluation result = MeasurePredictions(classes, predicted, std::move(own_decisions), 2, 0);
  if (!chances.empty()) AddProbabilities(classes, own_chances, result);
  return result;
}

void AddLift(Evaluation& evaluation) {
  constexpr double kDecile = 0.1;
  const double positives = evaluation.curve.back().true_positives;
  if (positives == 0) return;
  evaluate::Measures& measures = evaluation.measures;
  measures["lift"] = measures["precision"] * evaluation.rows / positives;
  measures["top_decile_lift"] = evaluate::MeasureTop(evaluation.curve, kDecile).lift;
}

absl::Status NoLabelsError(const Model& model, const io::Source& source) {
  std::vector<std::string> names;
  if (model.label) names.push_back(model.columns[*model.label]);
  for (const int column : model.label_columns) names.push_back(model.columns[column]);
  return absl::InvalidArgumentError(
      absl::StrCat(source.name(), " has no labels to compare with, which the model expects in ",
                   names.size() == 1 ? "a column " : "all of the columns ", table::ListOf(names)));
}

}  // namespace

absl::StatusOr<std::optional<int32_t>> StatedPositive(const Model& model,
                                                      const EvaluateOptions& options) {
  if (model.multi_label() && !options.positive.empty()) {
    return absl::InvalidArgumentError(
        "`positive` is not for a multi-label model, whose labels are each measured");
  }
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
  AddLift(result);
  return result;
}

void AddProbabilities(std::span<const int32_t> actual, std::span<const double> chances,
                      Evaluation& evaluation) {
  evaluation.measures.merge(evaluate::MeasureProbabilities(actual, chances, *evaluation.positive));
  evaluation.reliability = evaluate::BinProbabilities(actual, chances, *evaluation.positive);
}

Evaluation MeasureLabels(std::span<const uint8_t> actual, std::span<const double> decisions,
                         std::span<const double> chances, int label_count) {
  Evaluation result = MeasureOneLabel(actual, decisions, chances, 0, 1);
  result.rows /= label_count;
  for (const auto& [name, value] : std::exchange(result.measures, {})) {
    result.measures["micro_" + name] = value;
  }
  std::map<std::string, std::vector<double>> by_name;
  for (int label = 0; label < label_count; ++label) {
    result.labels.push_back(MeasureOneLabel(actual, decisions, chances, label, label_count));
    for (const auto& [name, value] : result.labels.back().measures) by_name[name].push_back(value);
  }
  for (const auto& [name, values] : by_name) {
    result.measures["macro_" + name] =
        std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  }
  if (result.rows == 0) return result;
  const auto agree = [](uint8_t has, double decision) { return (has != 0) == (decision > 0); };
  double exact = 0;
  for (size_t first = 0; first < actual.size(); first += label_count) {
    exact += std::ranges::equal(actual.subspan(first, label_count),
                                decisions.subspan(first, label_count), agree);
  }
  result.measures["subset_accuracy"] = exact / result.rows;
  result.measures["hamming_loss"] = 1 - result.measures["micro_accuracy"];
  return result;
}

absl::StatusOr<Evaluation> Evaluate(const Model& model, const io::Source& source,
                                    const EvaluateOptions& options, Runtime& runtime) {
  ASSIGN_OR_RETURN(const std::optional<int32_t> positive, StatedPositive(model, options));
  if (!model.label && !model.multi_label()) {
    return absl::FailedPreconditionError(
        "the model was trained without a label column; use `label` to name a column that holds 1 "
        "and -1");
  }
  RETURN_IF_ERROR(ReserveMemory(
      runtime,
      kBytesPerScoredRow * source.rows() * (model.multi_label() ? model.classes.size() : 1),
      absl::StrCat("the scores of ", source.rows(), " rows"), "evaluate on a sample"));
  if (model.machine.type != svm::Type::kOneClass && !model.precomputed() &&
      !evaluate::kAllowSynthetic.In(options.fields)) {
    RETURN_IF_ERROR(RefuseSyntheticRows(model, source, runtime));
  }
  const bool regression = svm::IsRegressor(model.machine.type);
  ASSIGN_OR_RETURN(const PredictResult predicted,
                   Predict(model, source,
                           {.probability = MeasuresProbabilities(model),
                            .fields = options.fields,
                            .keep_labels = true,
                            .class_scores = !regression},
                           runtime));
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < predicted.table->num_rows(); ++row) {
    const bool missing = regression ? std::isnan(predicted.actual_numbers[row])
                                    : predicted.actual_classes[row] == table::kMissing;
    if (!missing) rows.push_back(row);
  }
  if (rows.empty()) return NoLabelsError(model, source);
  Evaluation result;
  if (regression) {
    result = MeasureEstimates(predicted, rows);
  } else if (model.multi_label()) {
    result = MeasureLabelSets(model, predicted, rows);
  } else {
    ASSIGN_OR_RETURN(result, MeasureClasses(model, predicted, rows, positive));
  }
  result.unlabelled = source.rows() - result.rows;
  result.cells = predicted.cells;
  return result;
}

}  // namespace ballast::model
