#include "core/tune/tune.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/evaluate/threshold.h"
#include "core/io/arrow_status.h"
#include "core/model/problem.h"
#include "core/runtime/step_runtime.h"
#include "core/table/messages.h"
#include "core/tune/grid.h"
#include "core/tune/search.h"
#include "core/tune/splits.h"

namespace ballast::tune {
namespace {

absl::StatusOr<std::optional<int32_t>> FindPositive(const table::Classes& classes,
                                                    const Options& options) {
  ASSIGN_OR_RETURN(const std::optional<int32_t> named,
                   model::NamedPositive(classes.names, {options.positive}));
  if (named || classes.size() != 2) return named;
  return classes.counts[1] < classes.counts[0] ? 1 : 0;
}

// What stays in memory throughout the search.
absl::StatusOr<int64_t> ReserveMemory(const table::Rows& rows, int64_t candidates, int repeats,
                                      Runtime& runtime) {
  const int64_t bytes =
      rows.bytes() + rows.size() * candidates * repeats * Scoreboard::kBytesPerVerdict;
  if (2 * bytes > runtime.host_memory_limit()) {
    return absl::ResourceExhaustedError(
        absl::StrCat(rows.size(), " rows and their scores by ", candidates, " candidates need ",
                     CeilDiv(bytes, kMiB), " MiB, over half of the job's memory; use fewer"));
  }
  RETURN_IF_ERROR(runtime.ReserveHostMemory(bytes));
  return bytes;
}

absl::Status ReviewStandings(const Result& result, Runtime& runtime) {
  const auto is_faulty = [](const Standing& standing) { return !standing.fault.empty(); };
  const auto faulty = std::ranges::find_if(result.standings, is_faulty);
  const std::string example = faulty == result.standings.end()
                                  ? "the folds leave it undefined"
                                  : absl::StrCat(Describe(faulty->candidate), ": ", faulty->fault);
  if (!result.standings.front().scores.contains(result.metric.key())) {
    return absl::FailedPreconditionError(
        absl::StrCat("no candidate has a score for ", result.metric.name, "; ", example));
  }
  if (const int64_t count = std::ranges::count_if(result.standings, is_faulty); count > 0) {
    runtime.Warn(absl::StrCat("ranked last, for a fault in some fold, ", count, " of ",
                              table::Count(result.standings.size(), "candidate"), ", such as ",
                              example));
  }
  return absl::OkStatus();
}

void ChooseThreshold(const Scoreboard& scoreboard, Result& result) {
  const int winner = result.standings.front().index;
  result.validation = scoreboard.Pooled(winner);
  const std::optional<int32_t> positive = result.validation.positive;
  if (!positive) return;
  result.threshold =
      evaluate::BestThreshold(result.validation.curve, std::string(result.metric.for_threshold));
  result.validation = scoreboard.Pooled(winner, model::ScoreSign(*positive) * *result.threshold);
}

// All of the result but the trained model.
absl::StatusOr<Result> Compare(const io::Source& source, const Options& options, Runtime& runtime) {
  const model::TrainOptions plain = TrainOptionsOf(options, {});
  model::TrainResult table;
  ASSIGN_OR_RETURN(const model::Examples examples, ReadExamples(source, plain, runtime, table));
  const table::Classes& classes = examples.classes;
  Result result;
  ASSIGN_OR_RETURN(result.metric, FindMetric(options, classes.size()));
  ASSIGN_OR_RETURN(const std::optional<int32_t> positive, FindPositive(classes, options));
  RETURN_IF_ERROR(WeighClasses(classes, plain, runtime).status());
  ASSIGN_OR_RETURN(const Splits splits, MakeSplits(examples, options, runtime));
  result.folds = splits.repeats.front().count();

  // The whole table's features only place the grid, and show what a fit will cost.
  ASSIGN_OR_RETURN(table::Matrix features, FitFeatures(examples.rows, plain, runtime, table));
  RETURN_IF_ERROR(CheckHolds(plain.format, table.model));
  const std::vector<Candidate> grid =
      MakeGrid(options, features.view(), examples.targets, runtime.pool());
  const DeviceDemand fit =
      svm::TrainingDemand(features.view(), classes.size(), SolverOptions(plain, 1));
  features = {};

  ASSIGN_OR_RETURN(const int64_t held,
                   ReserveMemory(examples.rows, grid.size(), options.repeats, runtime));
  StepRuntime step(runtime, {.held_bytes = held});
  Scoreboard scoreboard(examples, splits, grid, positive);
  const Search search = {options, examples, table, splits, grid, fit.operations};
  RETURN_IF_ERROR(search.Run(step, scoreboard));
  ASSIGN_OR_RETURN(result.standings,
                   scoreboard.Rank(result.metric, options.train.tolerance, runtime));
  RETURN_IF_ERROR(ReviewStandings(result, runtime));
  ChooseThreshold(scoreboard, result);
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
  if (candidate.c) absl::StrAppend(&text, ", C = ", *candidate.c);
  if (candidate.gamma) absl::StrAppend(&text, ", gamma = ", *candidate.gamma);
  return text;
}

absl::Status CheckColumns(const io::Source& source, const Options& options) {
  RETURN_IF_ERROR(model::CheckColumns(source, options.train));
  if (options.group.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(table::FindColumn(*source.schema(), options.group, "group").status());
  return io::Within("--group carries its column",
                    model::CheckColumns(source, TrainOptionsOf(options, {})));
}

absl::StatusOr<Result> Tune(const io::Source& source, const Options& options, Runtime& runtime) {
  RETURN_IF_ERROR(Validate(options));
  RETURN_IF_ERROR(CheckColumns(source, options));
  RETURN_IF_ERROR(model::WarnOfSyntheticRows(source, runtime));
  ASSIGN_OR_RETURN(Result result, Compare(source, options, runtime));
  const Candidate& winner = result.standings.front().candidate;
  model::TrainOptions refit = TrainOptionsOf(options, winner);
  refit.limits.keep_unconverged = true;  // Failing would lose the ranking too.
  absl::StatusOr<model::TrainResult> trained = model::Train(source, refit, runtime);
  RETURN_IF_ERROR(
      io::Within(absl::StrCat("training the winner (", Describe(winner), ")"), trained.status()));
  result.trained = *std::move(trained);
  if (result.threshold) {
    Shift(model::ScoreSign(*result.validation.positive) * *result.threshold,
          result.trained.model.machine);
  }
  return result;
}

}  // namespace ballast::tune
