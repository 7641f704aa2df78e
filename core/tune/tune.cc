#include "core/tune/tune.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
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

void WarnOfSmallClasses(const model::Examples& examples, int folds, Runtime& runtime) {
  const bool multi_label = examples.label_count() > 0;
  const table::Classes classes = multi_label ? table::Classes{.names = examples.label_sets.names,
                                                              .counts = examples.CountLabels()}
                                             : examples.classes;
  std::vector<std::string> small;
  for (int c = 0; c < classes.size(); ++c) {
    if (classes.counts[c] < folds) small.push_back(classes.names[c]);
  }
  if (small.empty()) return;
  const std::string_view one = multi_label ? "label " : "class ";
  const std::string_view several = multi_label ? "labels " : "classes ";
  runtime.Warn(absl::StrCat(small.size() == 1 ? one : several, table::ListOf(small),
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
  const bool in_time = !groups.instants.empty();
  if (folds < options.folds) {
    runtime.Warn(absl::StrCat("the table has only ", table::Count(folds + in_time, groups.unit()),
                              in_time ? ", so there is one fold fewer than that"
                                      : ", so there are only that many folds"));
  }
  WarnOfSmallClasses(examples, folds, runtime);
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

// A threshold that rests on a few rows says little about new ones.
void WarnOfThreshold(const model::Evaluation& part, const std::string& whose, Runtime& runtime) {
  constexpr int64_t kFewFlaggedRows = 30;
  const int64_t flagged = part.confusion[0][0] + part.confusion[1][0];
  if (flagged >= kFewFlaggedRows && flagged < part.rows) return;
  runtime.Warn(absl::StrCat(
      "the threshold", whose, " flags ", flagged, " of the ", part.rows, " held-out rows, so ",
      flagged > 0 && flagged < part.rows ? "its figures are uncertain"
                                         : "the model predicts much the same for every row"));
}

absl::Status ChooseThresholds(const Scoreboard& scoreboard, const Options& options,
                              const model::Examples& examples, double tolerance, Runtime& runtime,
                              Result& result) {
  const table::Vocabulary& labels = examples.label_sets.names;
  const std::vector<int64_t> label_rows = examples.CountLabels();
  const int winner = result.ranking.front().index;
  result.validation = scoreboard.Pooled(winner);
  if (!result.validation.positive) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto purpose, evaluate::ThresholdPurpose::Parse(
                                           options.threshold.empty() ? result.metric.for_threshold
                                                                     : options.threshold));
  result.threshold_purpose = purpose.text;
  std::vector<double> thresholds;
  for (const model::Evaluation& part : TwoClassParts(result.validation)) {
    // A label's only row was scored by a machine that had never seen the label.
    if (labels.size() > 0 && label_rows[thresholds.size()] < 2 &&
        purpose.kind == evaluate::ThresholdPurpose::Kind::kMeasure) {
      thresholds.push_back(0);
      continue;
    }
    const absl::StatusOr<double> threshold = evaluate::ThresholdFor(part.curve, purpose, tolerance);
    if (labels.size() > 0) {
      RETURN_IF_ERROR(io::Within("label " + Quoted(labels[thresholds.size()]), threshold.status()));
    }
    ASSIGN_OR_RETURN(thresholds.emplace_back(), threshold);
  }
  ThreadPool* calibrating = options.train.machine.probability ? &runtime.pool() : nullptr;
  result.validation = scoreboard.Pooled(winner, thresholds, calibrating);
  const std::span<const model::Evaluation> parts = TwoClassParts(result.validation);
  for (size_t i = 0; !options.threshold.empty() && i < parts.size(); ++i) {
    WarnOfThreshold(parts[i], labels.size() > 0 ? " of label " + Quoted(labels[i]) : "", runtime);
  }
  if (labels.size() == 0) {
    result.threshold = thresholds.front();
  } else {
    result.label_thresholds = std::move(thresholds);
  }
  return absl::OkStatus();
}

// Some options depend on what the label turns out to be.
absl::Status FitToLabel(const model::Examples& examples, Options& options) {
  if (examples.classes.size() > 2 && !options.threshold.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("`threshold` is for two classes or for several `labels`, but the label has ",
                     examples.classes.size(), " classes"));
  }
  // The default remedies follow from this option, which a column of label sets does not need.
  if (examples.label_count() > 0) {
    if (options.remedies == DefaultRemedies(options)) options.remedies.clear();
    options.train.columns.labels = examples.label_sets.names.values();
  }
  for (const Remedy& remedy : RemediesOf(options)) {
    RETURN_IF_ERROR(
        CheckResampling(WithRemedy(options.train.balance, remedy), examples.label_count() > 0));
  }
  return absl::OkStatus();
}

// All of the result but the trained model.
absl::StatusOr<Result> Compare(const io::Source& source, Options options, Runtime& runtime) {
  ASSIGN_OR_RETURN(const model::TrainingData data,
                   ReadTrainingData(source, options.train.task, options.train.columns, runtime));
  const model::Examples& examples = data.examples;
  const table::Classes& classes = examples.classes;
  RETURN_IF_ERROR(FitToLabel(examples, options));
  Result result = {.remedies = RemediesOf(options)};
  ASSIGN_OR_RETURN(result.metric, FindMetric(options, classes.size(), examples.label_count() > 0));
  RETURN_IF_ERROR(WeighClasses(examples, data.task, options.train.balance, runtime).status());

  // The whole table's features only place the grid, and show what a fit will cost.
  ASSIGN_OR_RETURN(model::FittedFeatures fitted, FitTable(data, options.train.format, runtime));
  ASSIGN_OR_RETURN(const svm::SolverOptions shared,
                   WithDefaults(options.train.machine, data, fitted, runtime.pool()));
  const std::vector<Candidate> grid =
      MakeGrid(options, fitted.features.view(), examples.targets, runtime.pool());
  svm::SolverOptions solver = shared;
  solver.probability = false;
  const DeviceDemand fit =
      svm::TrainingDemand(fitted.features.view(), classes.size(), solver, examples.label_count());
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
  RETURN_IF_ERROR(
      ChooseThresholds(*found.scoreboard, options, examples, shared.tolerance, runtime, result));
  return result;
}

// Takes the threshold from the first decision value that has none yet, and leaves the probabilities
// as they were.
void AddThreshold(model::Threshold threshold, model::Model& model) {
  svm::Machine& machine = model.machine;
  const size_t index = model.thresholds.size();
  machine.rho[index] += threshold.value;
  if (machine.has_probabilities()) machine.prob_b[index] += machine.prob_a[index] * threshold.value;
  model.thresholds.push_back(std::move(threshold));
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
  if (result.threshold)
    AddThreshold({*result.threshold, result.threshold_purpose}, result.trained.model);
  for (const double threshold : result.label_thresholds) {
    AddThreshold({threshold, result.threshold_purpose}, result.trained.model);
  }
  return result;
}

}  // namespace ballast::tune
