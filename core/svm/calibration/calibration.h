// Fitting the numbers that turn decision values into probabilities, by LIBSVM's methods.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "core/svm/machine.h"

namespace ballast::svm {

// Gathers a classifier's decision values on held-out rows, and fits a sigmoid for each pair to
// them.
class PairCalibration {
 public:
  // `classes` has each row's class, and must outlive this.
  PairCalibration(std::span<const int32_t> classes, int class_count);

  // Takes a row's decision values by a machine that did not see it. `trained` says which classes
  // that machine had rows of. Different rows may be added at once.
  void Add(int32_t row, std::span<const double> decisions, const std::vector<bool>& trained);

  // Sets the machine's prob_a and prob_b, from the rows that were added.
  void Fit(ThreadPool& pool, Machine& machine) const;

 private:
  const std::span<const int32_t> classes_;
  const int64_t class_count_;
  // Each row's decision value against each other class, or NaN where there is none.
  std::vector<double> against_;
};

// Sets the prob_a and prob_b of a multi-label machine. `labels` is as in TrainingRows. `decisions`
// has the same layout, and holds values by machines that did not see the rows, or else NaN.
void FitLabelSigmoids(std::span<const uint8_t> labels, std::span<const double> decisions,
                      int label_count, ThreadPool& pool, Machine& machine);

// For each class, whether one of `rows` has it. `classes` is by row number.
std::vector<bool> ClassesAmong(std::span<const int32_t> rows, std::span<const int32_t> classes,
                               int class_count);

// The scale of the Laplace distribution of a regressor's held-out errors, outliers apart.
double FitErrorScale(std::span<const double> errors);

// The marks of Que and Lin, from the decision values of one class's own rows. Empty unless
// half as many rows as marks lie on each side of 0. Rows from 0 to `boundary` are on the boundary,
// and if too few are outside, every other one of those counts as just outside.
std::vector<double> FitDensityMarks(std::vector<double> decisions, double boundary = 0);

}  // namespace ballast::svm
