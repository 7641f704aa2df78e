#include "core/model/train.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/oversampling.h"
#include "core/model/precomputed.h"
#include "core/model/problem.h"
#include "core/model/validation/cross_validation.h"
#include "core/model/validation/out_of_fold.h"

namespace ballast::model {
namespace {

absl::StatusOr<svm::Fit> Solve(const Problem& problem, const TrainResult& prepared,
                               svm::TrainOptions options, Runtime& runtime) {
  svm::Examples examples = {
      .rows = problem.features.view(), .weights = problem.weights, .targets = problem.targets};
  if (svm::IsClassifier(options.type)) {
    examples.classes = problem.classes;
    examples.class_count = prepared.classes.size();
  }
  if (options.type == svm::Type::kCSvc) {
    for (const TrainedClass& each : prepared.classes) options.class_weights.push_back(each.weight);
  }
  ASSIGN_OR_RETURN(const auto context, runtime.LeaseDevice(svm::TrainingDemand(
                                           examples.rows, examples.class_count, options)));
  options.progress = runtime.BeginPhase(Phase::kSolve);
  options.on_gap = [&runtime](double gap) { runtime.ReportGap(gap); };
  return svm::Train(*context, examples, options);
}

// `held_out` is svm::Fit::validation.
Scores ScoreFolds(const Problem& problem, const Model& model, const std::vector<double>& held_out) {
  Scores scores(model.classes.size());
  for (size_t i = 0; i < held_out.size(); ++i) {
    if (svm::IsRegressor(model.machine.type)) {
      scores.AddEstimate(held_out[i], problem.targets[i]);
    } else if (svm::IsClassifier(model.machine.type)) {
      scores.AddClass(held_out[i], problem.classes[i]);
    } else {
      scores.AddClass(held_out[i] > 0 ? 0 : 1, problem.classes[i]);
    }
  }
  return scores;
}

void KeepSupport(const Problem& problem, const std::vector<int64_t>& rows, ThreadPool& pool,
                 Model& model) {
  for (const int64_t row : rows) model.support_rows.push_back(problem.source_rows[row]);
  if (!model.precomputed()) {
    model.support_vectors = table::Matrix::Take(problem.features.view(), rows, pool);
    return;
  }
  const table::Matrix serials(FirstColumn(problem.features.view()), problem.features.rows(), 1);
  model.support_vectors = table::Matrix::Take(serials.view(), rows, pool);
}

// LIBSVM deals the rows of one finished matrix into folds, and svm::Train does the same. Otherwise
// each fold is made from the table's own rows.
bool UsesTableFolds(const TrainOptions& options) {
  if (options.lenient && !options.oversampling && options.group.empty()) return false;
  return options.folds > 0 || (options.probability && options.type != svm::Type::kOneClass);
}

// For the machine on all rows, once the table's folds have been `done`.
svm::TrainOptions OptionsAfterFolds(const TrainOptions& options, const OutOfFold& done) {
  svm::TrainOptions solver = SolverOptions(options);
  solver.folds = 0;
  solver.probability = options.probability && options.type == svm::Type::kOneClass;
  solver.limits = LimitsAfter(options.limits, done.seconds);
  return solver;
}

void WarnOfFit(const svm::Fit& fit, const TrainOptions& options, Runtime& runtime) {
  if (fit.faint_margin) {
    runtime.Warn(
        "kept the model though a margin is within the solver's gap, so it is mostly noise: raise "
        "nu, or lower the tolerance");
  }
  if (!fit.converged) {
    const double tolerance = SolverOptions(options).tolerance;
    runtime.Warn(absl::StrCat(
        "kept the model though the solver did not converge",
        fit.gap < tolerance
            ? " on every fold"
            : absl::StrCat(": the gap is ", fit.gap, ", and the tolerance ", tolerance)));
  }
  if (options.probability && options.type == svm::Type::kOneClass &&
      !fit.machine.has_probabilities()) {
    runtime.Warn("the model has no probabilities, as too few rows are inside it, or outside");
  }
}

}  // namespace

svm::TrainOptions SolverOptions(const TrainOptions& options) {
  const svm::TrainOptions unset;
  return {.type = options.type,
          .kernel = {.kind = options.kernel,
                     .gamma = options.gamma.value_or(1),
                     .coef0 = options.coef0,
                     .degree = options.degree},
          .c = options.c.value_or(unset.c),
          .nu = options.nu,
          .epsilon = options.epsilon.value_or(unset.epsilon),
          .tolerance = options.tolerance.value_or(unset.tolerance),
          .probability = options.probability,
          .folds = options.folds,
          .seed = options.seed,
          .limits = options.limits};
}

absl::Status Validate(const TrainOptions& options) {
  if (options.oversampling) RETURN_IF_ERROR(ValidateOversampling(options));
  for (const auto& [name, weight] : options.class_weights) {
    if (std::isfinite(weight) && weight > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat("the weight of class ", Quoted(name),
                                                   " must be a positive number, not ", weight));
  }
  if (HasClassWeights(options) && options.type != svm::Type::kCSvc && !options.lenient) {
    return absl::InvalidArgumentError(
        "class weights are for c-svc alone; with another type, weigh the rows with --weight");
  }
  if (!options.positive.empty() && !svm::IsClassifier(options.type)) {
    return absl::InvalidArgumentError("--positive is for c-svc and nu-svc");
  }
  if (options.format != Format::kBallast && options.format != Format::kLibsvm) {
    return absl::InvalidArgumentError(
        "training makes a model in Ballast's format or LIBSVM's; export that for any other");
  }
  if (options.kernel == svm::KernelKind::kPrecomputed &&
      options.scaling.value_or(table::Scaling::kNone) != table::Scaling::kNone) {
    return absl::InvalidArgumentError("a precomputed kernel cannot be scaled; leave out --scale");
  }
  return svm::CheckOptions(SolverOptions(options), /*class_count=*/2);
}

absl::StatusOr<TrainResult> Train(const io::Source& source, const TrainOptions& options,
                                  Runtime& runtime) {
  RETURN_IF_ERROR(Validate(options));
  TrainResult result;
  ASSIGN_OR_RETURN(Examples examples, ReadExamples(source, options, runtime, result));
  ASSIGN_OR_RETURN(table::Matrix features, FitTable(source, examples, options, runtime, result));
  std::optional<OutOfFold> folds;
  if (UsesTableFolds(options)) {
    ASSIGN_OR_RETURN(folds, PredictOutOfFold(examples, features.view(), result, runtime));
  }
  ASSIGN_OR_RETURN(const Problem problem,
                   MakeProblem(source, std::move(examples), std::move(features), runtime, result));
  ASSIGN_OR_RETURN(svm::Fit fit, Solve(problem, result,
                                       folds ? OptionsAfterFolds(result.options, *folds)
                                             : SolverOptions(result.options),
                                       runtime));
  if (folds) {
    fit.converged &= folds->converged;
    fit.validation = std::move(folds->predictions);
    fit.machine.prob_a = std::move(folds->probabilities.prob_a);
    fit.machine.prob_b = std::move(folds->probabilities.prob_b);
    result.fold_groups = std::move(folds->groups);
  }
  WarnOfFit(fit, result.options, runtime);
  result.objective = fit.objective;
  result.gap = fit.gap;
  result.iterations = fit.iterations;
  result.outcomes = std::move(fit.outcomes);
  result.converged = fit.converged;
  for (size_t c = 0; c < result.classes.size(); ++c) {
    result.classes[c].support_vectors = fit.machine.support_counts[c];
  }
  result.model.machine = std::move(fit.machine);
  KeepSupport(problem, fit.support_rows, runtime.pool(), result.model);
  if (options.folds > 0) result.validation = ScoreFolds(problem, result.model, fit.validation);
  RETURN_IF_ERROR(runtime.BeginPhase(Phase::kWrite).Report(0));
  return result;
}

}  // namespace ballast::model
