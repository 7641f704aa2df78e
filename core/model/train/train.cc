#include "core/model/train/train.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "core/model/precomputed.h"
#include "core/model/train/balance.h"
#include "core/model/train/defaults.h"
#include "core/model/train/features.h"
#include "core/model/train/training_data.h"
#include "core/model/validation/cross_validation.h"
#include "core/model/validation/out_of_fold.h"
#include "core/runtime/memory.h"
#include "core/runtime/step_runtime.h"
#include "core/svm/linear/weights.h"
#include "core/svm/resource_estimate.h"

namespace ballast::model {
namespace {

// Each label has its own bound, coefficient and list of rows.
constexpr double kBytesPerRowAndLabel = 48;

// What the solver is given.
struct TrainingSet {
  EncodedExamples examples;
  std::vector<int64_t> source_rows;   // Each row's number in the source. New rows follow its last.
  std::vector<TrainedClass> classes;  // Empty unless the machine is a classifier.
  std::vector<double> class_weights;  // These are laid out as in svm::SolverOptions.
  int label_count = 0;
  int64_t rows_added = 0;
  int64_t rows_removed = 0;
};

// The part of the result that is known before any machine is fitted.
TrainResult DescribeTable(const TrainingData& data, const FittedFeatures& fitted,
                          const svm::SolverOptions& solver) {
  return {.solver = solver,
          .model = ModelWithoutMachine(data, fitted.encoding),
          .roles = data.columns.roles,
          .scaling = data.columns.scaling,
          .rows = data.examples.rows.size(),
          .unlabelled = data.examples.unlabelled,
          .features = ReportedFeatureCount(data, fitted.encoding),
          .cells = fitted.cells};
}

// LIBSVM deals the rows of one finished matrix into folds, and svm::Train does the same. Otherwise
// each fold is made from the table's own rows.
bool UsesTableFolds(const TrainingData& data, const BalanceOptions& balance,
                    const svm::SolverOptions& solver) {
  if (data.task.lenient && !balance.resamples() && data.group.empty() && data.time.empty() &&
      data.examples.label_count() == 0) {
    return false;
  }
  return solver.folds > 0 || (solver.probability && solver.type != svm::Type::kOneClass);
}

// Returns the rows of each class or label.
std::vector<int64_t> RowCounts(const Examples& examples) {
  return examples.label_count() > 0 ? examples.CountLabels() : examples.classes.counts;
}

// Changes the examples as `balanced` says. Returns a set that lacks only the rows themselves.
absl::StatusOr<TrainingSet> ApplyBalance(Balanced balanced, svm::Type type, ThreadPool& pool,
                                         Examples& examples) {
  TrainingSet set = {.class_weights = std::move(balanced.class_weights),
                     .label_count = examples.label_count()};
  const std::vector<int64_t> real = RowCounts(examples);
  if (balanced.new_rows) {
    set.rows_added = balanced.new_rows->rows.size();
    examples.Append(*balanced.new_rows);
  }
  const std::vector<int64_t> grown = RowCounts(examples);
  if (balanced.kept) {
    set.rows_removed = examples.rows.size() - std::ssize(*balanced.kept);
    ASSIGN_OR_RETURN(examples, examples.Take(*balanced.kept, pool));
  }
  const std::vector<int64_t> left = RowCounts(examples);
  const bool multi_label = set.label_count > 0;
  const table::Vocabulary& names = multi_label ? examples.label_sets.names : examples.classes.names;
  for (int c = 0; svm::IsClassifier(type) && c < names.size(); ++c) {
    set.classes.push_back({.name = names[c],
                           .rows = real[c],
                           .rows_added = grown[c] - real[c],
                           .rows_removed = grown[c] - left[c],
                           .weight = set.class_weights[multi_label ? 2 * int64_t{c} : c]});
  }
  return set;
}

// Adds and removes the rows that the options ask for. The table is freed on return.
absl::StatusOr<TrainingSet> Resample(TrainingData data, FittedFeatures fitted,
                                     const BalanceOptions& options,
                                     const svm::SolverOptions& solver, Runtime& runtime) {
  Examples& examples = data.examples;
  const DeviceDemand solving = svm::TrainingDemand(fitted.features.view(), examples.classes.size(),
                                                   solver, examples.label_count());
  // The features are made again with the new rows, so that two copies are never held.
  if (options.resamples()) fitted.features = {};
  StepRuntime step(runtime,
                   {.held_bytes = examples.rows.bytes(), .operations_ahead = solving.operations});
  ASSIGN_OR_RETURN(Balanced balanced, Balance(examples, data, options, solver.seed, step));
  ASSIGN_OR_RETURN(TrainingSet set,
                   ApplyBalance(std::move(balanced), solver.type, runtime.pool(), examples));
  if (options.resamples()) {
    ASSIGN_OR_RETURN(fitted.features,
                     FeaturesOf(examples.rows, data.columns, fitted.encoding, runtime));
  }
  set.source_rows = RowNumbers(examples.rows);
  // Freeing the arrays of thousands of columns takes long, so the solver need not wait for it.
  runtime.pool().Schedule(
      [table = std::move(examples.rows)]() mutable { table = table::Rows(nullptr); });
  set.examples = {std::move(fitted.features), std::move(examples.row_classes),
                  std::move(examples.targets), std::move(examples.weights),
                  std::move(examples.row_labels)};
  return set;
}

// The options of the machine on all rows. Any folds of the table have been solved already.
svm::SolverOptions FinalOptions(svm::SolverOptions solver, const std::optional<OutOfFold>& folds) {
  if (!folds) return solver;
  solver.folds = 0;
  solver.probability &= solver.type == svm::Type::kOneClass;
  solver.limits = LimitsAfter(solver.limits, folds->seconds);
  return solver;
}

// Says so before a long exact fit begins, if an approximate one is possible.
void WarnIfLong(double seconds, svm::SolverOptions options, int class_count, Runtime& runtime) {
  constexpr double kLongSeconds = 120;
  if (seconds < kLongSeconds || options.max_vectors) return;
  options.max_vectors = svm::kMaxClasses;
  if (!svm::CheckOptions(options, class_count).ok()) return;
  const bool hours = seconds >= 2 * 3600;
  runtime.Warn(absl::StrCat(
      "an exact model of these rows may take about ", std::llround(seconds / (hours ? 3600 : 60)),
      hours ? " hours" : " minutes",
      " on this device, or less if it needs few support vectors; `max_vectors=2048` trains a "
      "smaller, approximate model much sooner"));
}

absl::StatusOr<svm::Fit> SolveSet(const TrainingSet& set, svm::SolverOptions options,
                                  Runtime& runtime) {
  svm::TrainingRows examples = {.rows = set.examples.features.view(),
                                .weights = set.examples.weights,
                                .targets = set.examples.targets,
                                .label_count = set.label_count,
                                .labels = set.examples.labels};
  if (svm::IsClassifier(options.type) && set.label_count == 0) {
    examples.classes = set.examples.classes;
    examples.class_count = set.classes.size();
  }
  if (options.type == svm::Type::kCSvc) options.class_weights = set.class_weights;
  if (const double each = svm::HostBytesPerRow(options, examples.rows, examples.class_count) +
                          kBytesPerRowAndLabel * set.label_count;
      each > 0) {
    RETURN_IF_ERROR(ReserveMemory(
        runtime, set.examples.bytes() + each * examples.rows.rows,
        absl::StrCat(examples.rows.rows, " rows and the solver's variables"), "use fewer rows"));
  }
  options.host_bytes = std::min(options.host_bytes, MemoryShare(runtime, MemoryUse::kFolds));
  const DeviceDemand demand =
      svm::TrainingDemand(examples.rows, examples.class_count, options, set.label_count);
  ASSIGN_OR_RETURN(const auto context, runtime.LeaseDevice(demand));
  WarnIfLong(svm::ExpectedSeconds(context->device(), demand), options, examples.class_count,
             runtime);
  options.progress = runtime.BeginPhase(Phase::kSolve);
  options.on_gap = [&runtime](double gap) { runtime.ReportGap(gap); };
  return svm::Train(*context, examples, options);
}

// Gives the fit the probabilities of the table's folds.
void Calibrate(const OutOfFold& folds, svm::Fit& fit) {
  fit.converged &= folds.converged;
  fit.machine.prob_a = folds.probabilities.prob_a;
  fit.machine.prob_b = folds.probabilities.prob_b;
}

void WarnOfFit(const svm::Fit& fit, const svm::SolverOptions& options, Runtime& runtime) {
  if (fit.faint_margin) {
    runtime.Warn(
        "kept the model though a margin is within the solver's gap, so it is mostly noise: raise "
        "nu, or lower the tolerance");
  }
  if (!fit.converged) {
    const double tolerance = options.tolerance;
    runtime.Warn(absl::StrCat(
        "kept the model though the solver did not converge",
        fit.gap < tolerance
            ? " on every fold"
            : absl::StrCat(": the gap is ", fit.gap, ", and the tolerance ", tolerance)));
  }
  if (options.probability && options.type == svm::Type::kOneClass &&
      !fit.machine.has_probabilities()) {
    runtime.Warn(
        "the model has no probabilities, because too few rows fall inside its boundary, or too few "
        "outside");
  }
}

// `held_out` is svm::Fit::validation, or OutOfFold::predictions.
Scores ScoreFolds(const Examples& examples, const Model& model,
                  const std::vector<double>& held_out) {
  Scores scores(model.classes.size());
  const size_t width = model.multi_label() ? model.classes.size() : 1;
  for (size_t i = 0; i < held_out.size() / width; ++i) {
    if (std::isnan(held_out[i * width])) continue;  // No fold holds out the earliest rows.
    if (model.multi_label()) {
      scores.AddLabels(std::span(held_out).subspan(i * width, width),
                       std::span(examples.row_labels).subspan(i * width, width));
    } else if (svm::IsRegressor(model.machine.type)) {
      scores.AddEstimate(held_out[i], examples.targets[i]);
    } else if (svm::IsClassifier(model.machine.type)) {
      scores.AddClass(held_out[i], examples.row_classes[i]);
    } else {
      scores.AddClass(held_out[i] > 0 ? 0 : 1, examples.row_classes[i]);
    }
  }
  return scores;
}

// This uses up the set's features.
void KeepSupport(TrainingSet& set, const std::vector<int64_t>& rows, ThreadPool& pool,
                 Model& model) {
  for (const int64_t row : rows) model.support_rows.push_back(set.source_rows[row]);
  if (!model.precomputed()) {
    model.support_vectors = std::move(set.examples.features).Keep(rows, pool);
    return;
  }
  const table::Matrix serials(FirstColumn(set.examples.features.view()),
                              set.examples.features.rows(), 1);
  model.support_vectors = table::Matrix::Take(serials.view(), rows, pool);
}

// Makes a linear model's weights its only support vectors. Returns false if they would save
// nothing.
bool KeepWeights(const TrainingSet& set, const std::vector<int64_t>& rows, ThreadPool& pool,
                 Model& model) {
  auto weights = svm::ToWeights(model.machine, set.examples.features.view(),
                                std::vector<int32_t>(rows.begin(), rows.end()), pool);
  if (!weights) return false;
  std::vector<int64_t> all(weights->vectors().rows);
  std::iota(all.begin(), all.end(), 0);
  model.support_vectors = table::Matrix::Take(weights->vectors(), all, pool);
  model.machine = std::move(weights->machine);
  return true;
}

void RecordFit(TrainingSet& set, svm::Fit fit, const LearningTask& task, ThreadPool& pool,
               TrainResult& result) {
  result.objective = fit.objective;
  result.gap = fit.gap;
  result.iterations = fit.iterations;
  result.outcomes = std::move(fit.outcomes);
  result.converged = fit.converged;
  result.classes = set.classes;
  for (size_t c = 0; c < result.classes.size(); ++c) {
    result.classes[c].support_vectors = fit.machine.multi_label ? result.outcomes[c].support_vectors
                                                                : fit.machine.support_counts[c];
  }
  result.rows_added = set.rows_added;
  result.rows_removed = set.rows_removed;
  result.support_vectors = fit.support_rows.size();
  result.model.machine = std::move(fit.machine);
  if (task.lenient || !KeepWeights(set, fit.support_rows, pool, result.model)) {
    KeepSupport(set, fit.support_rows, pool, result.model);
  }
  if (!fit.validation.empty()) {
    const Examples labels = {.rows = table::Rows(nullptr),
                             .row_classes = std::move(set.examples.classes),
                             .targets = std::move(set.examples.targets)};
    result.validation = ScoreFolds(labels, result.model, fit.validation);
  }
}

}  // namespace

absl::StatusOr<TrainResult> Train(const io::Source& source, const TrainOptions& options,
                                  Runtime& runtime) {
  RETURN_IF_ERROR(Validate(options));
  ASSIGN_OR_RETURN(TrainingData data,
                   ReadTrainingData(source, options.task, options.columns, runtime));
  RETURN_IF_ERROR(CheckResampling(options.balance, data.examples.label_count() > 0));
  ASSIGN_OR_RETURN(FittedFeatures fitted, FitTable(data, options.format, runtime));
  ASSIGN_OR_RETURN(const svm::SolverOptions solver,
                   WithDefaults(options.machine, data, fitted, runtime.pool()));
  TrainResult result = DescribeTable(data, fitted, solver);

  // The folds come before the last machine, because they need the table and it does not.
  std::optional<OutOfFold> folds;
  if (UsesTableFolds(data, options.balance, solver)) {
    ASSIGN_OR_RETURN(folds, PredictOutOfFold(data, fitted, options.balance, solver, runtime));
    result.fold_groups = folds->groups;
    if (solver.folds > 0) {
      result.validation = ScoreFolds(data.examples, result.model, folds->predictions);
    }
  }
  ASSIGN_OR_RETURN(TrainingSet set,
                   Resample(std::move(data), std::move(fitted), options.balance, solver, runtime));
  ASSIGN_OR_RETURN(svm::Fit fit, SolveSet(set, FinalOptions(solver, folds), runtime));
  if (folds) Calibrate(*folds, fit);
  WarnOfFit(fit, solver, runtime);
  RecordFit(set, std::move(fit), options.task, runtime.pool(), result);
  RETURN_IF_ERROR(runtime.BeginPhase(Phase::kWrite).Report(0));
  return result;
}

}  // namespace ballast::model
