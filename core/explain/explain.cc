#include "core/explain/explain.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/chunked_array.h"
#include "arrow/table.h"
#include "arrow/util/byte_size.h"

#include "base/cancellation.h"
#include "base/number_text.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/explain/feature_scan.h"
#include "core/explain/mixed_rows.h"
#include "core/explain/result_table.h"
#include "core/explain/scorer.h"
#include "core/explain/shapley.h"
#include "core/explain/survey.h"
#include "core/model/class_order.h"
#include "core/model/predict/kept_columns.h"
#include "core/model/predict/predict.h"
#include "core/runtime/memory.h"
#include "core/runtime/step_runtime.h"
#include "core/svm/work_limit.h"
#include "core/table/messages.h"

namespace ballast::explain {
namespace {

constexpr int64_t kFewTableRows = 20;
// The report draws up to this many rows, and fewer if they have more than this many cells.
constexpr int64_t kMostExamples = 400;
constexpr int64_t kMostExampleCells = 200'000;
// The sampled method holds this much for each score and column.
constexpr double kBytesPerOffset = 4 * sizeof(double);

bool IsLinear(const model::Model& model) {
  return model.machine.kernel.kind == svm::KernelKind::kLinear;
}

model::PredictOptions PredictOptionsOf(const model::Model& model, const Options& options) {
  return {.probability = options.contributions && model.machine.has_probabilities(),
          .null_for_bad_rows = options.null_for_bad_rows,
          .fields = options.fields,
          .keep_labels = true};
}

// Returns the class whose score is explained, or nothing for each row's predicted class.
absl::StatusOr<std::optional<int32_t>> FindTarget(const model::Model& model,
                                                  const std::string& name) {
  if (svm::IsRegressor(model.machine.type)) {
    if (name.empty()) return 0;
    return absl::InvalidArgumentError(
        "`target` names a class, but this is a regression model; leave it out");
  }
  const std::string known = table::ListOf(model.classes.values());
  if (name.empty() && model.multi_label() && model.classes.size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("the model has several labels; use `target` to name one of ", known));
  }
  if (name.empty()) return model.classes.size() > 2 ? std::nullopt : std::optional(0);
  if (const int32_t found = model.classes.Match(name); found >= 0) return found;
  return absl::InvalidArgumentError(absl::StrCat("`target` is ", Quoted(name), ", but the model's ",
                                                 model.multi_label() ? "labels" : "classes",
                                                 " are ", known));
}

// Returns whether the model has two classes, but does not say which one is being looked for.
bool LacksPositive(const model::Model& model) {
  return model.machine.has_pairs() && !model.multi_label() && model.classes.size() == 2 &&
         !model.first_is_positive;
}

// Chooses the positive class as training would, from the labels or else from the predictions.
absl::StatusOr<int32_t> GuessPositive(const model::Model& model,
                                      const model::PredictResult& predicted, Runtime& runtime) {
  const auto count = [](const std::vector<int32_t>& classes) {
    return std::vector<int64_t>{std::ranges::count(classes, 0), std::ranges::count(classes, 1)};
  };
  table::Classes counted = {.names = model.classes, .counts = count(predicted.actual_classes)};
  if (std::ranges::min(counted.counts) == 0) counted.counts = count(predicted.row_classes);
  ASSIGN_OR_RETURN(const int32_t positive, model::ChoosePositive(counted, ""));
  runtime.Warn(absl::StrCat("the model has no positive class, so ", Quoted(model.classes[positive]),
                            " was chosen from these rows, and gets the higher scores; use "
                            "`target` to name the class that you are looking for"));
  return positive;
}

// Returns a rough count of the multiply-adds to come, by which the job's device is chosen.
double OperationsAhead(const model::Model& model, int64_t rows, const Options& options) {
  constexpr double kUsualPermutations = 64;
  const kernels::MatrixView vectors = model.support_vectors.view();
  const double length = 1.0 * vectors.stored_values() / std::max<int64_t>(vectors.rows, 1);
  const double steps = model.encoding.sparse ? length
                                             : std::ssize(model.encoding.categorical) +
                                                   model.encoding.numeric_width();
  const int64_t explained = options.contributions ? options.top.value_or(rows) : kMostExamples;
  double orders = 1.0 * options.repeats * std::min(rows, options.sample_rows);
  if (!IsLinear(model) && (options.contributions || options.examples)) {
    orders += std::min(explained, rows) *
              (options.permutations ? *options.permutations : kUsualPermutations);
  }
  return (rows + orders * steps) * vectors.rows * (svm::kOperationsPerValue + length);
}

std::vector<int64_t> BadRowsOf(const model::PredictResult& predicted) {
  std::vector<int64_t> bad;
  if (predicted.bad_rows == 0) return bad;
  int64_t row = 0;
  for (const auto& chunk : predicted.table->column(0)->chunks()) {
    for (int64_t i = 0; i < chunk->length(); ++i, ++row) {
      if (chunk->IsNull(i)) bad.push_back(row);
    }
  }
  return bad;
}

// Takes the labels out of `predicted`.
Labels TakeLabels(const model::Model& model, std::optional<int32_t> target,
                  model::PredictResult& predicted) {
  Labels labels = {.classes = std::move(predicted.actual_classes),
                   .numbers = std::move(predicted.actual_numbers)};
  int64_t labelled = 0;
  for (int32_t& label : labels.classes) {
    if (label == table::kMissing) continue;
    if (model.multi_label()) {
      label = predicted.actual_labels[labelled++ * model.classes.size() + *target] != 0 ? 0 : 1;
    } else if (target) {
      label = label == *target ? 0 : 1;
    } else if (label == table::kUnseen) {
      label = model.classes.size();
    }
  }
  return labels;
}

absl::Status CheckRowCount(const io::Source& source, int64_t rows, Runtime& runtime) {
  if (rows < 2) {
    return absl::InvalidArgumentError(absl::StrCat(
        source.name(), " has ", table::Count(rows, "row"),
        " to explain, but each row is compared with the others, so it needs at least 2 rows; put "
        "the row in a table with many typical ones"));
  }
  if (rows < kFewTableRows) {
    runtime.Warn(absl::StrCat("each row is compared with a table of only ", rows,
                              " rows; for a fair comparison, add many typical rows"));
  }
  return absl::OkStatus();
}

int64_t ExampleCount(const RawColumns& columns, const Options& options) {
  return options.examples ? std::min(kMostExamples, kMostExampleCells / columns.size()) : 0;
}

// Returns the rows whose contributions are found, in the order of the result.
std::vector<int64_t> ChooseRows(const Survey& survey, int64_t examples, const Options& options) {
  std::vector<int64_t> rows(options.contributions || examples > 0 ? survey.scores.size() : 0);
  std::iota(rows.begin(), rows.end(), 0);
  if (options.contributions && !options.top) return rows;
  const auto rank = [&](int64_t row) { return std::pair(-survey.scores[row], row); };
  if (options.top && *options.top < std::ssize(rows)) {
    std::ranges::nth_element(rows, rows.begin() + *options.top, {}, rank);
    rows.resize(*options.top);
    rows.shrink_to_fit();
  }
  CancellableSort(rows, std::ranges::less(), rank);
  return options.contributions ? rows : ExamplesAmong(rows, examples);
}

std::vector<int32_t> Ranking(const Importances& importances) {
  std::vector<int32_t> ranking(importances.means.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::stable_sort(ranking, {}, [&](int32_t column) { return -importances.means[column]; });
  return ranking;
}

ContributionSummary Summarize(const ExplainedRows& explained, const ShapleyMethod& method) {
  const int64_t width = explained.contributions.size();
  ContributionSummary summary = {.rows = std::ssize(explained.contributions.front()),
                                 .permutations = method.permutations()};
  std::vector<double> variances = method.variances();
  variances.resize(width);
  double squares = 0;
  for (int64_t column = 0; column < width; ++column) {
    double size = 0;
    for (const double value : explained.contributions[column]) {
      size += std::abs(value);
      squares += value * value;
    }
    summary.sizes.push_back(size / summary.rows);
    summary.errors.push_back(std::sqrt(variances[column] / summary.rows));
  }
  const double cells = 1.0 * summary.rows * width;
  summary.typical_size = std::sqrt(squares / cells);
  summary.typical_error =
      std::sqrt(std::accumulate(variances.begin(), variances.end(), 0.0) / cells);
  return summary;
}

// Holds what the steps after the survey share.
struct Work {
  const model::Model& model;
  const Options& options;
  const Survey& survey;
  const RawColumns& columns;
  FeatureScan& scan;
  Scorer& scorer;
  MixedRowScorer& mixer;
};

// Returns the contributions of the rows, and puts their summary in `result`.
absl::StatusOr<ExplainedRows> FindContributions(const Work& work, const RowChoice& choice,
                                                int32_t permutations, Runtime& runtime,
                                                const Progress& progress, Explanation& result) {
  std::unique_ptr<ShapleyMethod> method;
  double prepared = 0;
  if (IsLinear(work.model)) {
    ASSIGN_OR_RETURN(
        method, MakeLinearShapley(work.model, work.scorer, work.survey, work.columns, runtime));
  } else {
    const double extra_rows = PreparationRows(permutations, work.survey);
    prepared = extra_rows / (extra_rows + choice.rows.size());
    ASSIGN_OR_RETURN(method, MakeSampledShapley(work.survey, work.columns, work.mixer, permutations,
                                                work.options.seed, progress.Part(0, prepared)));
  }
  ASSIGN_OR_RETURN(ExplainedRows explained,
                   ExplainRows(choice, work.scan, work.survey, work.columns, *method,
                               runtime.pool(), progress.Part(prepared, 1)));
  result.contributions = Summarize(explained, *method);
  return explained;
}

// Returns the size of a block of mixed rows. It is small if all of them are.
int64_t MixedBlockBytes(const Survey& survey, const RawColumns& columns, double orders,
                        const Runtime& runtime) {
  constexpr double kBytesPerValue = 32;
  const kernels::MatrixView sample = survey.sample.view();
  const double length = 1 + 2.0 * sample.stored_values() / sample.rows;
  const double all = orders * std::min<double>(length, columns.size()) * length * kBytesPerValue;
  return std::min<double>(all, MemoryShare(runtime, MemoryUse::kPredictionBlock));
}

}  // namespace

io::ExpectedTable ExpectedTableFor(const model::Model& model, const Options& options) {
  return model::ExpectedTableFor(model, PredictOptionsOf(model, options));
}

absl::Status CheckOptions(const model::Model& model, const Options& options) {
  if (model.precomputed()) {
    return absl::FailedPreconditionError(
        "a model with a precomputed kernel has no columns to explain; train one on the columns "
        "themselves");
  }
  if (model.constant()) {
    return absl::FailedPreconditionError(
        "the model was trained on one class, which it always predicts, so there is nothing to "
        "explain");
  }
  RETURN_IF_ERROR(FindTarget(model, options.target).status());
  return CheckMetric(model, options.metric);
}

absl::StatusOr<Explanation> Explain(const model::Model& model, const io::Source& source,
                                    const Options& options, Runtime& runtime) {
  RETURN_IF_ERROR(CheckOptions(model, options));
  ASSIGN_OR_RETURN(std::optional<int32_t> target, FindTarget(model, options.target));
  // Prediction maps the columns too, and gives the warnings.
  StepRuntime quiet(runtime, {.warn = [](const std::string& /*message*/) {}});
  ASSIGN_OR_RETURN(const model::ColumnMapping mapping, model::MapColumns(model, source, quiet));
  // These two faults are found before any work.
  RETURN_IF_ERROR(RawColumns::Create(model, mapping, {}).status());
  RETURN_IF_ERROR(model::FindKeptColumns(source, options.keep, {}).status());

  StepRuntime first(runtime, {.operations_ahead = OperationsAhead(model, source.rows(), options)});
  ASSIGN_OR_RETURN(model::PredictResult predicted,
                   model::Predict(model, source, PredictOptionsOf(model, options), first));
  FeatureScan scan(model, mapping, BadRowsOf(predicted),
                   MemoryShare(runtime, MemoryUse::kPredictionBlock) / 2, runtime.pool());
  RETURN_IF_ERROR(CheckRowCount(source, scan.rows(), runtime));
  if (options.target.empty() && LacksPositive(model)) {
    ASSIGN_OR_RETURN(target, GuessPositive(model, predicted, runtime));
  }
  const Labels labels = TakeLabels(model, target, predicted);

  // The predictor works on a copy of the model. Each row has its labels, and its place in a
  // ranking.
  int64_t held = 2 * (MatrixBytes(model.support_vectors.view()) +
                      std::ssize(model.machine.coefficients) * int64_t{sizeof(double)}) +
                 arrow::util::TotalBufferSize(*predicted.table) +
                 2 * scan.rows() * int64_t{sizeof(double)} + std::ssize(predicted.actual_labels);
  ASSIGN_OR_RETURN(Scorer scorer, Scorer::Create(model, target, runtime));
  ScoreChoice choice;
  if (!target) choice.by_row = predicted.row_classes;
  StepRuntime surveying(runtime, {.held_bytes = held});
  ASSIGN_OR_RETURN(const Survey survey, SurveyTable(scan, scorer, choice, options, surveying,
                                                    runtime.BeginPhase(Phase::kPredict)));
  held += survey.bytes();
  ASSIGN_OR_RETURN(const RawColumns columns, RawColumns::Create(model, mapping, survey.features));
  if (columns.size() == 0) {
    return absl::InvalidArgumentError(absl::StrCat("every row of ", source.name(),
                                                   " is empty, so there is no column to explain"));
  }

  std::optional<ResultTable> table;
  const int64_t examples = ExampleCount(columns, options);
  const std::vector<int64_t> rows = ChooseRows(survey, examples, options);
  double result_bytes = kBytesPerOffset * scorer.count() * columns.size();
  if (options.contributions) {
    StepRuntime keeping(runtime, {.held_bytes = held});
    ASSIGN_OR_RETURN(table, ResultTable::Create(model, source, *predicted.table, columns, !target,
                                                options, keeping));
    result_bytes += table->BytesFor(rows.size());
  }

  // Work is counted in orders of the columns, each of which takes about one mixed row for each.
  const int32_t permutations =
      options.permutations.value_or(DefaultPermutations(model, survey, columns, rows.size()));
  const double shuffled = 1.0 * options.repeats * survey.sample.rows();
  const double ordered = IsLinear(model) || rows.empty()
                             ? 0
                             : permutations * (rows.size() + PreparationRows(permutations, survey));
  const int64_t block_bytes = MixedBlockBytes(survey, columns, shuffled + ordered, runtime);
  MixedRowScorer mixer(columns, scorer, block_bytes, runtime.pool());
  // One more block stands for the scan's, and for the predictor's copy of the mixed rows.
  held += (MixedRowScorer::kBlocksHeld + 1) * block_bytes;
  RETURN_IF_ERROR(ReserveMemory(runtime, held + result_bytes,
                                absl::StrCat("the contributions of ", FormatCount(rows.size()),
                                             " rows by ", table::Count(columns.size(), "column")),
                                "explain only some rows with `top`, lower `sample_rows`"));

  Explanation result = {
      .rows = source.rows(), .bad_rows = predicted.bad_rows, .columns = columns.list()};
  if (target) result.mean_score = survey.mean_scores.front();
  if (target && model.classes.size() > 0) result.target = model.classes[*target];
  const Progress progress = runtime.BeginPhase(Phase::kPredict);
  const double share = shuffled / (shuffled + ordered + rows.size());
  StepRuntime beside(runtime, {.held_bytes = held});
  ASSIGN_OR_RETURN(result.importances,
                   MeasureImportances(survey, labels, columns, scorer, mixer, options, beside,
                                      progress.Part(0, share)));
  result.ranking = Ranking(result.importances);
  if (rows.empty()) return result;

  const RowChoice chosen = {
      .rows = rows, .reasons = table ? options.reasons : 0, .examples = examples};
  ASSIGN_OR_RETURN(ExplainedRows explained,
                   FindContributions({model, options, survey, columns, scan, scorer, mixer}, chosen,
                                     permutations, beside, progress.Part(share, 1), result));
  result.contributions->is_top = options.top && std::ssize(rows) < scan.rows();
  result.contributions->is_from_sample = survey.sample.rows() < scan.rows();
  if (table) {
    ASSIGN_OR_RETURN(result.table, table->Finish(rows, scan, survey, explained));
  }
  result.examples = std::move(explained.examples);
  for (Example& example : result.examples) {
    if (!target) example.target = model.classes[choice.Of(example.row)];
    example.row = scan.SourceRow(example.row);
  }
  return result;
}

}  // namespace ballast::explain
