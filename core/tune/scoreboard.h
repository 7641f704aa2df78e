// Measuring each trial, and ranking the candidates.

#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/evaluate/measures.h"
#include "core/model/predict/evaluate.h"
#include "core/model/train/examples.h"
#include "core/model/validation/splits.h"
#include "core/model/validation/trials.h"
#include "core/runtime/runtime.h"
#include "core/tune/metrics.h"

namespace ballast::tune {

// One measure over the folds on which it is defined.
struct Score {
  double mean = 0;
  double sd = 0;  // Of a sample, or 0 for one fold.
  int folds = 0;
};

struct CandidateResult {
  int index = 0;  // On its scoreboard.
  Candidate candidate;
  std::map<std::string, Score> scores;
  std::string fault;  // That of the first fold to have one.
  int64_t rows = 0;   // Those of the table, or of the sample, that the scores are from.
};

// Returns the evaluations that each have a threshold of their own: that of each label, or the whole
// one if it has a positive class, or else none.
std::span<const model::Evaluation> TwoClassParts(const model::Evaluation& evaluation);

class Scoreboard {
 public:
  // What it holds for each candidate, each repeat, each row and each of several labels.
  static constexpr int64_t kBytesPerPrediction = sizeof(double);

  // Both must outlive this. Each split trains on two classes, and some hold out two.
  Scoreboard(const model::Examples& examples, const model::Splits& splits);

  // Makes room for more candidates, which are numbered on from the last.
  void Add(std::span<const Candidate> candidates);
  int size() const { return grid_.size(); }

  // `fold` is that of the split with that index. Different trials may be taken at once.
  void Take(int split, const model::Fold& fold, model::Trial trial);

  // Best first, and those with a fault last. A tie goes to the earlier in the grid. If the metric
  // prefers calibrated candidates, one of those may come before the best. `tolerance` is
  // the solver's.
  absl::StatusOr<std::vector<CandidateResult>> Rank(const Metric& metric, double tolerance,
                                                    Runtime& runtime) const;

  // A candidate on all the held-out rows of the earliest repeat that has a measured fold. Between
  // two classes, of which the first is positive, or for each label, a threshold may first be taken
  // from the decision values. With a pool, probabilities are fitted to them, and measured too.
  model::Evaluation Pooled(int candidate, std::span<const double> thresholds = {},
                           ThreadPool* calibrating = nullptr) const;

 private:
  struct FoldResult {
    evaluate::Measures measures;
    std::string fault;
    double spread = 0;  // The standard deviation of the decision values between two classes.
  };

  bool regression() const { return !examples_.targets.empty(); }
  int64_t width() const { return std::max(examples_.label_count(), 1); }
  // Those of the rows that have a prediction.
  model::Evaluation Measure(std::span<const double> predictions, std::span<const int32_t> rows,
                            std::span<const double> thresholds = {},
                            ThreadPool* calibrating = nullptr) const;
  double AtOthersThreshold(int candidate, const model::FoldInfo& split, const Metric& metric) const;
  // For each split that holds out two classes, with one sigmoid fitted to all folds of its repeat.
  std::vector<double> BrierScores(int candidate, ThreadPool& pool) const;
  CandidateResult ResultOf(int candidate, const Metric& metric, double tolerance) const;

  const model::Examples& examples_;
  const model::Splits& splits_;
  std::vector<Candidate> grid_;
  const std::optional<int32_t> positive_;
  const int pooled_repeat_;
  std::vector<std::vector<FoldResult>> results_;  // By candidate, then split.
  // By candidate, repeat and row: the one decision value, or among more classes the predicted one.
  // Several labels have a decision value each. NaN where there is none.
  std::vector<std::vector<std::vector<double>>> predictions_;
};

}  // namespace ballast::tune
