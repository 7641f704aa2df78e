#include "core/tune/scoreboard.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/svm/predict.h"

namespace ballast::tune {
namespace {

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

}  // namespace

Scoreboard::Scoreboard(const model::Examples& examples, std::span<const Split> splits,
                       std::span<const Candidate> grid, std::optional<int32_t> positive)
    : examples_(examples),
      splits_(splits),
      grid_(grid),
      positive_(positive),
      pooled_repeat_(std::ranges::find_if(splits, &Split::is_measured)->repeat),
      results_(grid.size(), std::vector<Result>(splits.size())),
      verdicts_(grid.size(), std::vector<double>(examples.rows.size(),
                                                 std::numeric_limits<double>::quiet_NaN())) {}

void Scoreboard::Take(int split, const Fold& fold, Trial trial) {
  Result& result = results_[trial.candidate][split] = {.fault = std::move(trial.fault)};
  if (trial.decisions.empty()) return;
  const int classes = examples_.classes.size();
  const auto votes = regression() ? std::vector<int32_t>() : Votes(trial.decisions, classes);
  if (splits_[split].repeat == pooled_repeat_) {
    for (size_t i = 0; i < fold.held_out_rows.size(); ++i) {
      verdicts_[trial.candidate][fold.held_out_rows[i]] =
          classes > 2 ? votes[i] : trial.decisions[i];
    }
  }
  if (!splits_[split].is_measured) return;
  result.measures = regression()
                        ? evaluate::MeasureEstimates(fold.held_out.targets, trial.decisions)
                        : model::MeasurePredictions(fold.held_out.classes, votes,
                                                    std::move(trial.decisions), classes, positive_)
                              .measures;
}

std::vector<Standing> Scoreboard::Rank(const Metric& metric) const {
  std::vector<Standing> standings;
  for (int index = 0; index < std::ssize(grid_); ++index) {
    Standing& standing = standings.emplace_back(index, grid_[index]);
    std::map<std::string, std::vector<double>> values;
    for (const Result& result : results_[index]) {
      if (standing.fault.empty()) standing.fault = result.fault;
      for (const auto& [name, value] : result.measures) values[name].push_back(value);
    }
    for (const auto& [name, list] : values) standing.scores[name] = ScoreOf(list);
  }
  std::ranges::stable_sort(standings, {}, [&](const Standing& standing) {
    const auto score = standing.scores.find(std::string(metric.name));
    const bool unscored = score == standing.scores.end();
    const double mean = unscored ? 0 : score->second.mean;
    return std::tuple(unscored, !standing.fault.empty(), metric.lower_is_better ? mean : -mean);
  });
  return standings;
}

model::Evaluation Scoreboard::Pooled(int candidate, double shift) const {
  std::vector<double> verdicts;
  std::vector<double> targets;
  std::vector<int32_t> actual;
  for (int64_t row = 0; row < examples_.rows.size(); ++row) {
    if (std::isnan(verdicts_[candidate][row])) continue;
    verdicts.push_back(verdicts_[candidate][row] - shift);
    regression() ? targets.push_back(examples_.targets[row])
                 : actual.push_back(examples_.row_classes[row]);
  }
  if (regression()) {
    return {.rows = std::ssize(targets), .measures = evaluate::MeasureEstimates(targets, verdicts)};
  }
  const int classes = examples_.classes.size();
  if (classes == 2) {
    return model::MeasurePredictions(actual, Votes(verdicts, 2), verdicts, 2, positive_);
  }
  const std::vector<int32_t> votes(verdicts.begin(), verdicts.end());
  return model::MeasurePredictions(actual, votes, {}, classes, std::nullopt);
}

}  // namespace ballast::tune
