// Proximal steps on a dual problem, each of which is solved by Newton's method in the primal.
//
// A proximal step adds (b_i - start_i)^2 / (2 sigma range_i) to the objective for each variable,
// where range_i is the distance between its bounds. Given the weights w and a level for each side,
// the best coefficient is then
//
//   b_i = clamp(start_i - sigma range_i (x_i . w + linear_i - level), lower_i, upper_i).
//
// What remains is a convex and piecewise quadratic function of w and the levels, whose gradient is
// R w - X' b. From coefficients of 0 it is the usual primal objective, with the loss smoothed over
// a width of 1 / sigma. Only the free variables give it curvature.

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/svm/newton/feature_map.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

struct PrimalPoint {
  std::vector<double> weights;
  std::vector<double> row_sum;  // X' b, over all the variables.
  std::array<double, 2> levels = {};
};

// It is not thread-safe. No result depends on the number of threads.
class NewtonMethod {
 public:
  // The host memory that it and its problem take.
  static constexpr int64_t kBytesPerVariable = 140;
  static constexpr int64_t kBytesPerFeature = 96;

  // `problem` is a batch of one, whose gradients are x_i . w + linear_i at `point`. The arguments
  // must outlive this. `stop` is only asked, with the fraction 0.
  NewtonMethod(FeatureMap& features, kernels::DualProblems& problem, PrimalPoint& point,
               ThreadPool& pool, const Progress& stop)
      : features_(features), problem_(problem), point_(point), pool_(pool), stop_(stop) {}

  // Begins a proximal step. A variable is held still if it is at a bound, and its gradient presses
  // it there by more than `reach`.
  absl::Status Begin(double sigma, double reach);
  // Takes one Newton step, and returns about twice the decrease of the objective. After it, the
  // coefficients are within their bounds and have their sums.
  absl::StatusOr<double> Step();
  // Writes the coefficients and gradients of the variables that were not held still. Returns the
  // most that one of those gradients changed.
  double End();
  // Puts those coefficients back where Begin found them, and leaves the rest to the caller.
  void Undo();

  // Returns whether any variable is held still.
  bool holds_some() const { return members_.size() < problem_.variables.size(); }
  // Returns the iterations of conjugate gradients in all the steps so far.
  int64_t all_iterations() const { return all_iterations_; }
  // Returns twice the proximal term.
  double movement() const { return movement_; }
  // Returns the most that a coefficient has moved, divided by sigma and its range. That is how far
  // its gradient is from what optimality asks.
  double largest_move() const { return largest_move_; }
  // Returns the most that a moving variable's gradient would change if X' b took the place of the
  // weights. It needs R to be the identity.
  absl::StatusOr<double> LargestMismatch();

 private:
  // A function of one number t, by which the arguments of some variables move along a direction.
  struct Line;

  double Curvature(int64_t i) const { return sigma_ * (upper_[i] - lower_[i]); }
  // Returns where the function's slope is 0, and moves the arguments there.
  double Minimize(const Line& line);
  // Restores the sums, and brings the coefficients and all that follows from them up to date.
  absl::Status Settle();
  // Solves Newton's system by conjugate gradients.
  absl::Status FindDirection(std::span<const double> gradient, std::span<double> direction);
  absl::Status MultiplyHessian(std::span<const double> vector, std::span<double> product);
  // Returns the mean for each side of `value(f)` over the free variables, weighted by curvature.
  template <typename Value>
  std::array<double, 2> FreeMeans(const Value& value) const;

  FeatureMap& features_;
  kernels::DualProblems& problem_;
  PrimalPoint& point_;
  ThreadPool& pool_;
  const Progress& stop_;
  double sigma_ = 0;
  double movement_ = 0;
  double largest_move_ = 0;
  int64_t iterations_ = 0;  // Of the last system.
  int64_t all_iterations_ = 0;

  // These have an entry for each variable that moves.
  Buffer<int32_t> members_;
  Buffer<int32_t> rows_;
  Buffer<double> lower_;
  Buffer<double> upper_;
  Buffer<double> start_;
  Buffer<double> arguments_;  // The coefficients before they are clamped.
  Buffer<double> coefficients_;
  Buffer<double> products_;
  int64_t second_side_ = 0;

  // These have an entry for each of those that is free.
  Buffer<int32_t> free_;
  Buffer<int32_t> free_rows_;
  Buffer<double> curvatures_;
  int64_t free_second_side_ = 0;

  Buffer<int32_t> changed_rows_;
  Buffer<double> sum_;  // It has an entry for each feature.
};

}  // namespace ballast::svm
