#include "core/tune/scoreboard.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/cancellation.h"
#include "base/measure_titles.h"
#include "base/status_macros.h"
#include "core/evaluate/threshold.h"
#include "core/svm/calibration/calibration.h"
#include "core/svm/calibration/probability.h"
#include "core/svm/predict.h"

namespace ballast::tune {
namespace {

// Decision values that spread less than this many tolerances are ordered by the solver's errors.
constexpr double kLeastSpread = 3;

Score ScoreOf(const std::vector<double>& values) {
  Score score = {.mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size(),
                 .folds = static_cast<int>(values.size())};
  double squares = 0;
  for (const double value : values) squares += (value - score.mean) * (value - score.mean);
  if (score.folds > 1) score.sd = std::sqrt(squares / (score.folds - 1));
  return score;
}

std::vector<int32_t> Votes(std::span<const double> decisions, int class_count) {
  const int64_t pairs = svm::PairCount(class_count);
  std::vector<int32_t> votes(decisions.size() / pairs);
  for (size_t row = 0; row < votes.size(); ++row) {
    votes[row] = svm::Vote(decisions.subspan(row * pairs, pairs), class_count);
  }
  return votes;
}

// Returns the probabilities by a sigmoid for each label. Both spans are row-major.
std::vector<double> CalibratedChances(std::span<const uint8_t> labels,
                                      std::span<const double> decisions, int label_count,
                                      ThreadPool& pool) {
  svm::Machine sigmoids = {.multi_label = true};
  svm::FitLabelSigmoids(labels, decisions, label_count, pool, sigmoids);
  std::vector<double> chances(decisions.size());
  for (size_t first = 0; first < chances.size(); first += label_count) {
    svm::Probabilities(sigmoids, decisions.subspan(first, label_count),
                       std::span(chances).subspan(first, label_count));
  }
  return chances;
}

// A class that a fold does not hold out counts with its recall on the other folds. Leaving it out
// would flatter a machine that ignores it.
void CountAbsentClasses(const std::vector<bool>& is_present, const evaluate::Confusion& pooled,
                        evaluate::Measures& measures) {
  double count = std::ranges::count(is_present, true);
  double& mean = measures["balanced_accuracy"];
  double& geometric = measures["g_mean"];
  for (size_t c = 0; c < is_present.size(); ++c) {
    const double rows = std::reduce(pooled[c].begin(), pooled[c].end());
    if (is_present[c] || rows == 0) continue;
    const double recall = pooled[c][c] / rows;
    mean += (recall - mean) / ++count;
    geometric = std::pow(geometric, 1 - 1 / count) * std::pow(recall, 1 / count);
  }
}

// A machine can rank rows well and still give poor probabilities: with a small C and no remedy,
// most decision values crowd at the margin, where no sigmoid fits them. So among the candidates
// within a standard error of the first, this moves the one with the lowest Brier score to the
// front.
void PreferCalibrated(const std::string& key, std::vector<CandidateResult>& ranking) {
  const auto is_sound = [&](const CandidateResult& entry) {
    return entry.fault.empty() && entry.scores.contains(key);
  };
  if (!is_sound(ranking.front())) return;
  const Score best = ranking.front().scores.at(key);
  const auto end = std::ranges::find_if_not(ranking, [&](const CandidateResult& entry) {
    return is_sound(entry) &&
           entry.scores.at(key).mean >= best.mean - best.sd / std::sqrt(best.folds);
  });
  const auto winner = std::ranges::min_element(
      ranking.begin(), end, {},
      [](const CandidateResult& entry) { return entry.scores.at(kBrierScore).mean; });
  std::rotate(ranking.begin(), winner, winner + 1);
}

}  // namespace

std::span<const model::Evaluation> TwoClassParts(const model::Evaluation& evaluation) {
  if (!evaluation.labels.empty()) return evaluation.labels;
  return {&evaluation, evaluation.positive ? size_t{1} : 0};
}

Scoreboard::Scoreboard(const model::Examples& examples, const model::Splits& splits)
    : examples_(examples),
      splits_(splits),
      positive_(examples.classes.size() == 2 ? std::optional(0) : std::nullopt),
      pooled_repeat_(std::ranges::find_if(splits.list, &model::FoldInfo::holds_out_two)->repeat) {}

void Scoreboard::Add(std::span<const Candidate> candidates) {
  grid_.insert(grid_.end(), candidates.begin(), candidates.end());
  results_.resize(grid_.size(), std::vector<FoldResult>(splits_.list.size()));
  const std::vector<double> none(examples_.rows.size() * width(),
                                 std::numeric_limits<double>::quiet_NaN());
  while (predictions_.size() < grid_.size()) {
    ThrowIfCancelled();
    predictions_.emplace_back(splits_.repeats.size(), none);
  }
}

void Scoreboard::Take(int split, const model::Fold& fold, model::Trial trial) {
  FoldResult& result =
      results_[trial.candidate][split] = {.fault = std::string(trial.fault.message())};
  if (trial.decisions.empty()) return;
  std::vector<double>& predictions = predictions_[trial.candidate][splits_.list[split].repeat];
  if (examples_.label_count() > 0) {
    for (int64_t i = 0; i < std::ssize(fold.held_out_rows); ++i) {
      std::copy_n(trial.decisions.begin() + i * width(), width(),
                  predictions.begin() + fold.held_out_rows[i] * width());
    }
    result.measures = Measure(predictions, fold.held_out_rows).measures;
    return;
  }
  const int classes = examples_.classes.size();
  const auto votes = regression() ? std::vector<int32_t>() : Votes(trial.decisions, classes);
  for (size_t i = 0; i < fold.held_out_rows.size(); ++i) {
    predictions[fold.held_out_rows[i]] = classes > 2 ? votes[i] : trial.decisions[i];
  }
  if (!splits_.list[split].holds_out_two) return;
  if (positive_) result.spread = ScoreOf(trial.decisions).sd;
  result.measures = regression()
                        ? evaluate::MeasureEstimates(fold.held_out.targets, trial.decisions)
                        : model::MeasurePredictions(fold.held_out.classes, votes,
                                                    std::move(trial.decisions), classes, positive_)
                              .measures;
}

absl::StatusOr<std::vector<CandidateResult>> Scoreboard::Rank(const Metric& metric,
                                                              double tolerance,
                                                              Runtime& runtime) const {
  const Progress progress = runtime.BeginPhase(Phase::kSolve);
  std::vector<CandidateResult> ranking(grid_.size());
  RETURN_IF_ERROR(runtime.pool().ForEach(ranking.size(), [&](int candidate) {
    CandidateResult& entry = ranking[candidate] = ResultOf(candidate, metric, tolerance);
    if (metric.prefers_calibrated && !entry.scores.empty()) {
      entry.scores[kBrierScore] = ScoreOf(BrierScores(candidate, runtime.pool()));
    }
    return progress.Report(1);
  }));
  const std::string key = metric.key();
  std::ranges::stable_sort(ranking, {}, [&](const CandidateResult& entry) {
    const auto score = entry.scores.find(key);
    const bool unscored = score == entry.scores.end();
    const double mean = unscored ? 0 : score->second.mean;
    return std::tuple(unscored, !entry.fault.empty(), metric.lower_is_better ? mean : -mean);
  });
  if (metric.prefers_calibrated) PreferCalibrated(key, ranking);
  return ranking;
}

std::vector<double> Scoreboard::BrierScores(int candidate, ThreadPool& pool) const {
  const std::span<const int32_t> classes = examples_.row_classes;
  std::vector<svm::Machine> sigmoids(splits_.repeats.size(),
                                     svm::Machine{.support_counts = {0, 0}});
  for (size_t repeat = 0; repeat < sigmoids.size(); ++repeat) {
    svm::PairCalibration calibration(classes, 2);
    const std::vector<bool> trained(2, true);
    for (size_t row = 0; row < classes.size(); ++row) {
      calibration.Add(row, {&predictions_[candidate][repeat][row], 1}, trained);
    }
    calibration.Fit(pool, sigmoids[repeat]);
  }
  std::vector<double> scores;
  for (size_t s = 0; s < splits_.list.size(); ++s) {
    if (results_[candidate][s].measures.empty()) continue;
    const model::FoldInfo& split = splits_.list[s];
    const std::vector<int32_t> rows = splits_.Rows(split).held_out;
    double& score = scores.emplace_back();
    for (const int32_t row : rows) {
      std::array<double, 2> chances = {};
      svm::Probabilities(sigmoids[split.repeat], {&predictions_[candidate][split.repeat][row], 1},
                         chances);
      const double error = 1 - chances[classes[row]];
      score += error * error / rows.size();
    }
  }
  return scores;
}

model::Evaluation Scoreboard::Pooled(int candidate, std::span<const double> thresholds,
                                     ThreadPool* calibrating) const {
  std::vector<int32_t> rows(examples_.rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  return Measure(predictions_[candidate][pooled_repeat_], rows, thresholds, calibrating);
}

CandidateResult Scoreboard::ResultOf(int candidate, const Metric& metric, double tolerance) const {
  CandidateResult entry = {
      .index = candidate, .candidate = grid_[candidate], .rows = examples_.rows.size()};
  const int classes = examples_.classes.size();
  const evaluate::Confusion pooled =
      classes > 2 ? Pooled(candidate).confusion : evaluate::Confusion();
  std::map<std::string, std::vector<double>> values;
  std::vector<double> spreads;
  for (size_t s = 0; s < splits_.list.size(); ++s) {
    const model::FoldInfo& split = splits_.list[s];
    FoldResult result = results_[candidate][s];
    if (entry.fault.empty()) entry.fault = result.fault;
    if (result.measures.empty()) continue;
    if (metric.is_tuned) {
      result.measures[metric.key()] = AtOthersThreshold(candidate, split, metric);
    }
    if (classes > 2) {
      CountAbsentClasses(
          svm::ClassesAmong(splits_.Rows(split).held_out, examples_.row_classes, classes), pooled,
          result.measures);
    }
    if (positive_) spreads.push_back(result.spread);
    for (const auto& [name, value] : result.measures) values[name].push_back(value);
  }
  for (const auto& [name, list] : values) entry.scores[name] = ScoreOf(list);
  if (entry.fault.empty() && !spreads.empty() && ScoreOf(spreads).mean < kLeastSpread * tolerance) {
    entry.fault = "its scores differ by little more than the solver's tolerance";
  }
  return entry;
}

double Scoreboard::AtOthersThreshold(int candidate, const model::FoldInfo& split,
                                     const Metric& metric) const {
  const std::span<const double> predictions = predictions_[candidate][split.repeat];
  const svm::Split rows = splits_.Rows(split);
  const model::Evaluation others = Measure(predictions, rows.training);
  std::vector<double> thresholds;
  for (const model::Evaluation& part : TwoClassParts(others)) {
    thresholds.push_back(evaluate::BestThreshold(part.curve, std::string(metric.name)));
  }
  return Measure(predictions, rows.held_out, thresholds).measures[metric.measure()];
}

model::Evaluation Scoreboard::Measure(std::span<const double> predictions,
                                      std::span<const int32_t> rows,
                                      std::span<const double> thresholds,
                                      ThreadPool* calibrating) const {
  const bool multi_label = examples_.label_count() > 0;
  std::vector<double> found;
  std::vector<double> targets;
  std::vector<int32_t> actual;
  std::vector<uint8_t> labels;  // Two classes count as one label.
  for (const int32_t row : rows) {
    if (std::isnan(predictions[row * width()])) continue;
    for (int64_t i = 0; i < width(); ++i) {
      found.push_back(predictions[row * width() + i] - (thresholds.empty() ? 0 : thresholds[i]));
      if (multi_label) labels.push_back(examples_.row_labels[row * width() + i]);
    }
    if (multi_label) continue;
    regression() ? targets.push_back(examples_.targets[row])
                 : actual.push_back(examples_.row_classes[row]);
    if (positive_) labels.push_back(actual.back() == *positive_);
  }
  if (regression()) {
    return {.rows = std::ssize(targets), .measures = evaluate::MeasureEstimates(targets, found)};
  }
  std::vector<double> chances;
  if (calibrating != nullptr && !labels.empty()) {
    chances = CalibratedChances(labels, found, width(), *calibrating);
  }
  if (multi_label) return model::MeasureLabels(labels, found, chances, width());
  const int classes = examples_.classes.size();
  if (classes > 2) {
    const std::vector<int32_t> votes(found.begin(), found.end());
    return model::MeasurePredictions(actual, votes, {}, classes, std::nullopt);
  }
  model::Evaluation result =
      model::MeasurePredictions(actual, Votes(found, 2), found, 2, positive_);
  if (!chances.empty()) model::AddProbabilities(actual, chances, result);
  return result;
}

}  // namespace ballast::tune
