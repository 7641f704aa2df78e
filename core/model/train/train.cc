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

// What the solver is given.
struct TrainingSet {
  EncodedExamples examples;
  std::vector<int64_t> source_rows;   // Each row's number in the source. New rows follow its last.
  std::vector<TrainedClass> classes;  // Empty unless the machine is a classifier.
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
  if (data.task.lenient && !balance.oversampling && data.group.empty()) return false;
  return solver.folds > 0 || (solver.probability && solver.type != svm::Type::kOneClass);
}

// Adds the new rows that the options ask for. The table is freed on return.
absl::StatusOr<TrainingSet> Resample(TrainingData data, FittedFeatures fitted,
                                     const BalanceOptions& options,
                                     const svm::SolverOptions& solver, Runtime& runtime) {
  Examples& examples = data.examples;
  const DeviceDemand solving =
      svm::TrainingDemand(fitted.features.view(), examples.classes.size(), solver);
  // The features are made again with the new rows, so that two copies are never held.
  if (options.oversampling) fitted.features = {};
  StepRuntime step(runtime,
                   {.held_bytes = examples.rows.bytes(), .operations_ahead = solving.operations});
  ASSIGN_OR_RETURN(const Balanced balanced, Balance(examples, data, options, solver.seed, step));
  TrainingSet set;
  for (int c = 0; svm::IsClassifier(solver.type) && c < examples.classes.size(); ++c) {
    set.classes.push_back(
        {.name = examples.classes.names[c],
         .rows = examples.classes.counts[c],
         .rows_added = balanced.new_rows ? balanced.new_rows->classes.counts[c] : 0,
         .weight = balanced.class_weights[c]});
  }
  if (balanced.new_rows) examples.Append(*balanced.new_rows);
  if (options.oversampling) {
    ASSIGN_OR_RETURN(fitted.features,
                     FeaturesOf(examples.rows, data.columns, fitted.encoding, runtime));
  }
  set.source_rows = RowNumbers(examples.rows);
  // Freeing the arrays of thousands of columns takes long, so the solver need not wait for it.
  runtime.pool().Schedule(
      [table = std::move(examples.rows)]() mutable { table = table::Rows(nullptr); });
  set.examples = {std::move(fitted.features), std::move(examples.row_classes),
                  std::move(examples.targets), std::move(examples.weights)};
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

absl::StatusOr<svm::Fit> Solve(const TrainingSet& set, svm::SolverOptions options,
                               Runtime& runtime) {
  svm::TrainingRows examples = {.rows = set.examples.features.view(),
                                .weights = set.examples.weights,
                                .targets = set.examples.targets};
  if (svm::IsClassifier(options.type)) {
    examples.classes = set.examples.classes;
    examples.class_count = set.classes.size();
  }
  if (options.type == svm::Type::kCSvc) {
    for (const TrainedClass& each : set.classes) options.class_weights.push_back(each.weight);
  }
  if (const double each = svm::HostBytesPerRow(options, examples.rows, examples.class_count);
      each > 0) {
    RETURN_IF_ERROR(ReserveMemory(
        runtime, set.examples.bytes() + each * examples.rows.rows,
        absl::StrCat(examples.rows.rows, " rows and the solver's variables"), "use fewer rows"));
  }
  options.host_bytes = std::min(options.host_bytes, MemoryShare(runtime, MemoryUse::kFolds));
  const DeviceDemand demand = svm::TrainingDemand(examples.rows, examples.class_count, options);
  ASSIGN_OR_RETURN(const auto context, runtime.LeaseDevice(demand));
  WarnIfLong(svm::ExpectedSeconds(context->device(), demand), options, examples.class_count,
             runtime);
  options.progress = runtime.BeginPhase(Phase::kSolve);
  options.on_gap = [&runtime](double gap) { runtime.ReportGap(gap); };
  return svm::Train(*context, examples, options);
}

// Gives the fit the probabilities and the held-out predictions of the table's folds.
void Calibrate(const OutOfFold& folds, svm::Fit& fit) {
  fit.converged &= folds.converged;
  fit.validation = folds.predictions;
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

// `held_out` is svm::Fit::validation.
Scores ScoreFolds(const EncodedExamples& examples, const Model& model,
                  const std::vector<double>& held_out) {
  Scores scores(model.classes.size());
  for (size_t i = 0; i < held_out.size(); ++i) {
    if (svm::IsRegressor(model.machine.type)) {
      scores.AddEstimate(held_out[i], examples.targets[i]);
    } else if (svm::IsClassifier(model.machine.type)) {
      scores.AddClass(held_out[i], examples.classes[i]);
    } else {
      scores.AddClass(held_out[i] > 0 ? 0 : 1, examples.classes[i]);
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
    result.classes[c].support_vectors = fit.machine.support_counts[c];
  }
  result.support_vectors = fit.support_rows.size();
  result.model.machine = std::move(fit.machine);
  if (task.lenient || !KeepWeights(set, fit.support_rows, pool, result.model)) {
    KeepSupport(set, fit.support_rows, pool, result.model);
  }
  if (result.solver.folds > 0) {
    result.validation = ScoreFolds(set.examples, result.model, fit.validation);
  }
}

}  // namespace

absl::StatusOr<TrainResult> Train(const io::Source& source, const TrainOptions& options,
                                  Runtime& runtime) {
  RETURN_IF_ERROR(Validate(options));
  ASSIGN_OR_RETURN(TrainingData data,
                   ReadTrainingData(source, options.task, options.columns, runtime));
  ASSIGN_OR_RETURN(FittedFeatures fitted, FitTable(data, options.format, runtime));
  ASSIGN_OR_RETURN(const svm::SolverOptions solver,
                   WithDefaults(options.machine, data, fitted, runtime.pool()));
  TrainResult result = DescribeTable(data, fitted, solver);

  // The folds come before the last machine, because they need the table and it does not.
  std::optional<OutOfFold> folds;
  if (UsesTableFolds(data, options.balance, solver)) {
    ASSIGN_OR_RETURN(folds, PredictOutOfFold(data, fitted, options.balance, solver, runtime));
    result.fold_groups = folds->groups;
  }
  ASSIGN_OR_RETURN(TrainingSet set,
                   Resample(std::move(data), std::move(fitted), options.balance, solver, runtime));
  ASSIGN_OR_RETURN(svm::Fit fit, Solve(set, FinalOptions(solver, folds), runtime));
  if (folds) Calibrate(*folds, fit);
  WarnOfFit(fit, solver, runtime);
  RecordFit(set, std::move(fit), options.task, runtime.pool(), result);
  RETURN_IF_ERROR(runtime.BeginPhase(Phase::kWrite).Report(0));
  return result;
}

}  // namespace ballast::model
