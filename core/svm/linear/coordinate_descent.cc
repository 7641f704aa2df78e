#include "core/svm/linear/coordinate_descent.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/newton/single_matrix.h"
#include "kernels/svm/algebra/simd.h"
#include "kernels/svm/stop_check.h"

namespace ballast::svm {
namespace {

// The weight of a sum's squared error, relative to the rows' mean squared length.
constexpr double kPenaltyShare = 0.02;
// The shares of the tolerance that a violation, and the repair of a sum, may take.
constexpr double kViolationShare = 0.3;
constexpr double kRepairShare = 0.1;
// A variable is set aside if it presses on its bound by this many times the mean violation.
constexpr double kReachPerViolation = 4;
// The variables that were set aside come back whenever the violation has fallen by this factor.
constexpr double kReturnShare = 0.05;
// Rows are visited in random order, so each is fetched this many steps ahead.
constexpr size_t kAhead = 4;
constexpr int64_t kMostFetchedValues = 256;
constexpr int64_t kValuesPerLine = 8;
constexpr int64_t kCostOfVisit = 8;  // That of a stored value, in the units of StopCheck.

class Descent {
 public:
  Descent(const kernels::MatrixView& rows, kernels::DualProblems& problem,
          std::span<double> weights, const Progress& stop)
      : rows_(rows), problem_(problem), weights_(weights), check_(stop), norms_(size()) {
    for (int32_t v = 0; v < size(); ++v) {
      ForEachValue(rows, problem.variables[v].row,
                   [&](int64_t /*column*/, double value) { norms_[v] += value * value; });
    }
    mean_norm_ = std::reduce(norms_.begin(), norms_.end()) / size();
  }

  absl::StatusOr<int64_t> Run(const DescentGoal& goal) {
    const double tolerance = goal.tolerance;
    int64_t sweeps = 0;
    double violation = kInfinity;
    double return_at = kInfinity;
    for (int64_t visits = 0; visits < goal.most_passes * size() && mean_norm_ > 0;) {
      const bool all = violation <= return_at || !moved_;
      if (all) {
        active_.resize(size());
        std::iota(active_.begin(), active_.end(), 0);
      }
      visits += 1 + active_.size();
      violation = Sweep(all ? violation : kReachPerViolation * typical_);
      RETURN_IF_ERROR(check_.status());
      const double error = mean_norm_ * std::max(std::abs(errors_[0]), std::abs(errors_[1]));
      violation = std::max(violation, error * kViolationShare / kRepairShare);
      if (goal.is_enough(++sweeps)) break;
      if (!all) continue;
      // If every variable presses on a bound, only the level is left to find.
      if (violation <= kViolationShare * tolerance || !moved_) break;
      return_at = std::max(kReturnShare * violation, kViolationShare * tolerance / 2);
    }
    RepairSums();
    return sweeps;
  }

 private:
  int32_t size() const { return problem_.list.front().size; }
  int SideOf(int32_t v) const { return problem_.two_sided() && v >= problem_.list.front().split; }

  void Fetch(int32_t row) const {
    const int64_t first = rows_.sparse() ? rows_.row_starts[row] : row * rows_.columns;
    const int64_t count = rows_.sparse() ? rows_.row_starts[row + 1] - first : rows_.columns;
    for (int64_t i = first; i < first + std::min(count, kMostFetchedValues); i += kValuesPerLine) {
      rows_.Visit([&](const auto* values) { __builtin_prefetch(values + i); });
      if (rows_.sparse()) __builtin_prefetch(rows_.value_columns + i);
    }
  }

  // Sets aside the variables that press on a bound by more than `reach`, and moves the others.
  // Returns the largest violation among those.
  double Sweep(double reach) {
    for (size_t i = 1; i < active_.size(); ++i) std::swap(active_[i], active_[random_() % (i + 1)]);
    const double penalty = kPenaltyShare * mean_norm_;
    const int64_t cost = kCostOfVisit * (1 + rows_.stored_values() / rows_.rows);
    double violation = 0;
    size_t kept = 0;
    double total = 0;
    int64_t moved = 0;
    for (size_t i = 0; i < active_.size(); ++i) {
      if (i % 64 == 0 && !check_.Allows(64 * cost)) break;
      if (i + 2 * kAhead < active_.size()) {
        __builtin_prefetch(&problem_.variables[active_[i + 2 * kAhead]]);
        Fetch(problem_.variables[active_[i + kAhead]].row);
      }
      const int32_t v = active_[i];
      const kernels::DualVariable& variable = problem_.variables[v];
      const int side = SideOf(v);
      double& coefficient = problem_.coefficients[v];
      double slope = 0;
      kernels::DotRows(rows_, {&variable.row, 1}, weights_.data(), &slope);
      slope += variable.linear - levels_[side] + penalty * errors_[side];
      const bool blocked = coefficient == (slope > 0 ? variable.lower : variable.upper);
      if (!blocked || std::abs(slope) <= reach) active_[kept++] = v;
      if (blocked) continue;
      violation = std::max(violation, std::abs(slope));
      total += std::abs(slope);
      ++moved;
      const double next =
          std::clamp(coefficient - slope / (norms_[v] + penalty), variable.lower, variable.upper);
      const double move = next - coefficient;
      coefficient = next;
      errors_[side] += move;
      kernels::AddRows(rows_, {&variable.row, 1}, &move, weights_.data());
    }
    active_.resize(kept);
    moved_ = moved > 0;
    typical_ = total / std::max<int64_t>(moved, 1);
    for (const int side : {0, 1}) levels_[side] -= penalty * errors_[side];
    return violation;
  }

  // Shares each sum's error among the free variables, and gives what is left to any that have room.
  void RepairSums() {
    const auto is_free = [&](int32_t v) {
      return problem_.coefficients[v] > problem_.variables[v].lower &&
             problem_.coefficients[v] < problem_.variables[v].upper;
    };
    const auto take = [&](int32_t v, double amount) {
      const kernels::DualVariable& variable = problem_.variables[v];
      const double wanted = problem_.coefficients[v] - amount;
      const double next = std::clamp(wanted, variable.lower, variable.upper);
      errors_[SideOf(v)] -= next == wanted ? amount : problem_.coefficients[v] - next;
      problem_.coefficients[v] = next;
    };
    std::array<int64_t, 2> free = {};
    for (int32_t v = 0; v < size(); ++v) free[SideOf(v)] += is_free(v);
    for (int32_t v = 0; v < size(); ++v) {
      if (is_free(v)) take(v, errors_[SideOf(v)] / free[SideOf(v)]--);
    }
    for (int32_t v = 0; v < size(); ++v) take(v, errors_[SideOf(v)]);
  }

  const kernels::MatrixView rows_;
  kernels::DualProblems& problem_;
  const std::span<double> weights_;
  kernels::StopCheck check_;
  std::vector<double> norms_;  // The squared length of each variable's row.
  double mean_norm_ = 0;
  double typical_ = 0;  // The mean violation of the variables that the last sweep moved.
  bool moved_ = false;  // This says whether it moved any.
  std::vector<int32_t> active_;
  std::array<double, 2> levels_ = {};
  std::array<double, 2> errors_ = {};  // How far each side's sum has moved.
  std::minstd_rand random_;
};

}  // namespace

absl::StatusOr<int64_t> DescendCoordinates(const kernels::MatrixView& rows, const DescentGoal& goal,
                                           kernels::DualProblems& problem,
                                           std::span<double> weights, const Progress& stop) {
  return Descent(rows, problem, weights, stop).Run(goal);
}

}  // namespace ballast::svm
