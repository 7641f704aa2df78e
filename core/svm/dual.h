// Each type of machine as a dual problem, and the way back from its solution. docs/internals/svm.md
// has the table.

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "core/svm/solver.h"
#include "core/svm/train.h"

namespace ballast::svm {

// The rows of one class that take part. Only a classifier has more than one class.
struct ClassRows {
  int32_t size() const { return rows.size(); }
  // Gives each row the bound `bound_of(row)`.
  template <typename BoundOf>
  void SetBounds(const BoundOf& bound_of) {
    bounds.resize(rows.size());
    double sum = 0;
    double sum_of_squares = 0;
    double most = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const double bound = bounds[i] = bound_of(rows[i]);
      sum += bound;
      sum_of_squares += bound * bound;
      most = std::max(most, bound);
    }
    total = sum;
    squares = sum_of_squares;
    largest = most;
  }

  Buffer<int32_t> rows;
  Buffer<double> bounds;
  double total = 0;  // These two are sums over the bounds.
  double squares = 0;
  double largest = 0;
  int64_t most_vectors = 0;  // How many of the rows may become support vectors.
};

// The bound of a row of weight 1 in that class.
double UnitBound(const SolverOptions& options, int label);

// The largest nu that two classes can reach, given the sums of their rows' weights.
constexpr double LargestNu(double first, double second) {
  return 2 * (first < second ? first : second) / (first + second);
}

// One decision value.
struct Decision {
  Buffer<double> coefficients;  // For each member of the first class, then of the second.
  double rho = 0;
  Outcome outcome;
  bool faint_margin = false;  // As in Fit.
};

// The problem of a pair of classes, or with `second` empty that of a type without classes. Views
// its arguments. A nu that the pair cannot reach, as in a fold, is lowered.
class Dual {
 public:
  Dual(const SolverOptions& options, const ClassRows& first, const ClassRows& second,
       std::span<const double> targets)
      : options_(options), first_(first), second_(second), targets_(targets) {}

  ProblemOutline Outline() const;
  // As in ProblemSet.
  void Write(std::span<kernels::DualVariable> variables, std::span<double> start,
             ThreadPool& pool) const;
  Decision Read(const Solution& solution, ThreadPool& pool) const;

 private:
  // Those with negative coefficients. A regressor has each row on both sides.
  const ClassRows& negatives() const { return IsRegressor(options_.type) ? first_ : second_; }
  double Linear(int32_t row, double sign) const;
  // The most that the coefficients of one sign can add up to.
  double MostOfEachSign() const;
  // What a coefficient of 1 in the problem stands for.
  double Unit() const;

  const SolverOptions& options_;
  const ClassRows& first_;
  const ClassRows& second_;
  std::span<const double> targets_;
};

}  // namespace ballast::svm
