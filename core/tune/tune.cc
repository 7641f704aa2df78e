#include "core/tune/tune.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/evaluate/synthetic_rows.h"
#include "core/evaluate/threshold.h"
#include "core/io/arrow_status.h"
#include "core/model/train/balance.h"
#include "core/model/train/defaults.h"
#include "core/model/train/features.h"
#include "core/table/messages.h"
#include "core/tune/grid.h"
#include "core/tune/race.h"

namespace ballast::tune {
namespace {

void WarnOfSmallClasses(const table::Classes& classes, int folds, Runtime& runtime) {
  std::vector<std::string> small;
  for (int c = 0; c < classes.size(); ++c) {
    if (classes.counts[c] < folds) small.push_back(classes.names[c]);
  }
  if (small.empty()) return;
  runtime.Warn(absl::StrCat(small.size() == 1 ? "class " : "classes ", table::ListOf(small),
                            small.size() == 1 ? " has" : " have", " fewer rows than the ", folds,
                            " folds, so some folds hold out none of those rows"));
}

// The splits that train on two classes. InvalidArgument if none of them holds out two.
absl::StatusOr<model::Splits> UsableSplits(const model::Examples& examples,
                                           const model::RowGroups& groups, const Options& options,
                                           Runtime& runtime) {
  ASSIGN_OR_RETURN(model::Splits splits, MakeSplits(examples, groups,
                                                    {options.train.task.type, options.folds,
                                                     options.repeats, options.train.machine.seed}));
  const int folds = splits.repeats.front().count();
  if (folds < options.folds) {
    runtime.Warn(absl::StrCat("the table has only ", table::Count(folds, groups.unit()),
                              ", so there are only that many folds"));
  }
  WarnOfSmallClasses(examples.classes, folds, runtime);
  const int64_t all = splits.list.size();
  std::erase_if(splits.list, [](const model::FoldInfo& split) { return !split.trains_on_two; });
  const int64_t measured = std::ranges::count_if(splits.list, &model::FoldInfo::holds_out_two);
  if (measured == 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "no fold has two classes both to train on and to hold out; the smaller classes need more ",
        groups.unit(), "s, or use fewer `folds`"));
  }
  if (measured < all) {
    runtime.Warn(absl::StrCat("the scores leave out ", all - measured, " of the ", all,
                              " folds, which have only one class to train on or to hold out"));
  }
  return splits;
}

absl::Status CheckRanking(const Result& result, Runtime& runtime) {
  const auto is_faulty = [](const CandidateResult& entry) { return !entry.fault.empty(); };
  const auto faulty = std::ranges::find_if(result.ranking, is_faulty);
  const std::string example = faulty == result.ranking.end()
                                  ? "the folds leave it undefined"
                                  : absl::StrCat(Describe(faulty->candidate), ": ", faulty->fault);
  if (!result.ranking.front().scores.contains(result.metric.key())) {
    return absl::FailedPreconditionError(
        absl::StrCat("no candidate has a score for ", result.metric.name, "; ", example));
  }
  if (const int64_t count = std::ranges::count_if(result.ranking, is_faulty); count > 0) {
    runtime.Warn(absl::StrCat(count, " of ", table::Count(result.ranking.size(), "candidate"),
                              " ranked last because of a fault in some fold, such as ", example));
  }
  return absl::OkStatus();
}

void ChooseThreshold(const Scoreboard& scoreboard, Result& result) {
  const int winner = result.ranking.front().index;
  result.validation = scoreboard.Pooled(winner);
  if (!result.validation.positive) return;
  result.threshold =
      evaluate::BestThreshold(result.validation.curve, std::string(result.metric.for_threshold));
  result.validation = scoreboard.Pooled(winner, *result.threshold);
}

// All of the result but the trained model.
absl::StatusOr<Result> Compare(const io::Source& source, const Options& options, Runtime& runtime) {
  ASSIGN_OR_RETURN(const model::TrainingData data,
                   ReadTrainingData(source, options.train.task, options.train.columns, runtime));
  const model::Examples& examples = data.examples;
  const table::Classes& classes = examples.classes;
  Result result;
  ASSIGN_OR_RETURN(result.metric, FindMetric(options, classes.size()));
  RETURN_IF_ERROR(WeighClasses(classes, data.task, options.train.balance, runtime).status());

  // The whole table's features only place the grid, and show what a fit will cost.
  ASSIGN_OR_RETURN(model::FittedFeatures fitted, FitTable(data, options.train.format, runtime));
  ASSIGN_OR_RETURN(const svm::SolverOptions shared,
                   WithDefaults(options.train.machine, data, fitted, runtime.pool()));
  const std::vector<Candidate> grid =
      MakeGrid(options, fitted.features.view(), examples.targets, runtime.pool());
  svm::SolverOptions solver = shared;
  solver.probability = false;
  const DeviceDemand fit = svm::TrainingDemand(fitted.features.view(), classes.size(), solver);
  fitted.features = {};

  ASSIGN_OR_RETURN(const model::RowGroups groups,
                   GroupRows(data, fitted.encoding, shared.probability, runtime));
  ASSIGN_OR_RETURN(const model::Splits splits, UsableSplits(examples, groups, options, runtime));
  result.folds = splits.repeats.front().count();
  result.fold_groups = groups.causes;

  ASSIGN_OR_RETURN(SearchResult found,
                   RunSearch({options, shared, result.metric, data, groups, splits, fit.operations},
                             grid, runtime));
  result.ranking = std::move(found.ranking);
  RETURN_IF_ERROR(CheckRanking(result, runtime));
  ChooseThreshold(*found.scoreboard, result);
  return result;
}

// Takes `shift` from the one decision value, and leaves the probabilities as they were.
void Shift(double shift, svm::Machine& machine) {
  machine.rho.front() += shift;
  if (machine.has_probabilities()) machine.prob_b.front() += machine.prob_a.front() * shift;
}

}  // namespace

std::string Describe(const Candidate& candidate) {
  std::string text(candidate.remedy.name());
  if (candidate.linear) absl::StrAppend(&text, ", linear");
  if (candidate.c) absl::StrAppend(&text, ", C = ", *candidate.c);
  if (candidate.gamma) absl::StrAppend(&text, ", gamma = ", *candidate.gamma);
  return text;
}

absl::StatusOr<Result> Tune(const io::Source& source, const Options& options, Runtime& runtime) {
  RETURN_IF_ERROR(Validate(options));
  ASSIGN_OR_RETURN(Result result, Compare(source, options, runtime));
  const Candidate& winner = result.ranking.front().candidate;
  model::TrainOptions refit = TrainOptionsOf(options.train, winner);
  refit.task.fields[evaluate::kAllowSynthetic.name] = 1;  // The search has looked already.
  // Whoever sets a limit wants the best that can be had within it.
  svm::Limits& limits = refit.machine.limits;
  limits.keep_unconverged |= limits.iterations || limits.seconds;
  absl::StatusOr<model::TrainResult> trained = model::Train(source, refit, runtime);
  RETURN_IF_ERROR(
      io::Within(absl::StrCat("training the winner (", Describe(winner), ")"), trained.status()));
  result.trained = *std::move(trained);
  if (result.threshold) Shift(*result.threshold, result.trained.model.machine);
  return result;
}

}  // namespace ballast::tune
