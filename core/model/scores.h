// These types record how predictions compare with the labels of their rows.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/thread_pool.h"

namespace ballast::model {

// Counts the rows by actual and predicted class. Classes are in the model's order.
struct ConfusionCounts {
  int64_t rows() const;  // Counts the labelled rows, whether or not the model knows their class.
  int64_t correct() const;
  int64_t RowsOf(int actual) const;

  // The first index is the actual class, and the second is the predicted one.
  std::vector<std::vector<int64_t>> counts;
  // This counts the rows of a class that the model lacks. They all count as wrong.
  int64_t unknown = 0;
};

// Accumulates the errors of estimates against their labels.
class Residuals {
 public:
  void Add(double estimate, double label);

  int64_t rows() const { return rows_; }
  double mean_squared_error() const { return squared_errors_ / rows_; }
  // Returns nothing if the estimates or the labels are constant.
  std::optional<double> squared_correlation() const;

 private:
  int64_t rows_ = 0;
  double squared_errors_ = 0;
  // These are running means, and sums of products about them, which do not cancel as raw sums
  // would.
  double mean_estimate_ = 0;
  double mean_label_ = 0;
  double estimate_spread_ = 0;
  double label_spread_ = 0;
  double joint_spread_ = 0;
};

// Compares the predictions of a multi-label model with the rows that have labels.
struct LabelCounts {
  int64_t rows = 0;
  int64_t correct_rows = 0;  // All the labels of these were predicted rightly.
  // For each label, these count the rows that have it, and those of them that were found.
  std::vector<int64_t> actual;
  std::vector<int64_t> correct;
};

struct Scores {
  // Regression has no classes.
  explicit Scores(int classes = 0) : predicted(classes) {}

  // Counts `count` rows. `actual` may be table::kMissing or table::kUnseen.
  void AddClass(int32_t prediction, int32_t actual, int64_t count = 1);
  // Counts a row for each of these pairs.
  void AddClasses(std::span<const int32_t> predictions, std::span<const int32_t> actual,
                  ThreadPool& pool);
  // Takes a value for each label. `actual` is empty if the row's labels are unknown.
  void AddLabels(std::span<const double> decisions, std::span<const uint8_t> actual);
  // A missing label is NaN.
  void AddEstimate(double estimate, double label);

  int64_t rows = 0;
  std::vector<int64_t> predicted;  // This has the number of rows predicted as each class.
  // One of these is set once a row has had a label.
  std::optional<ConfusionCounts> confusion;
  std::optional<Residuals> residuals;
  std::optional<LabelCounts> labels;
};

}  // namespace ballast::model
