#include "core/svm/linear/linear_problem.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/linear/coordinate_descent.h"
#include "core/svm/loops.h"
#include "core/svm/newton/newton.h"
#include "core/svm/optimality.h"

namespace ballast::svm {
namespace {

// Coordinate descent goes first, for as long as Newton's method would spend on this many
// factorisations. It is left out if that allows too few passes over the rows.
constexpr double kExpectedFactorisations = 20;
constexpr double kLeastDescentPasses = 100;
constexpr double kMostDescentPasses = 3000;
// A device that takes the products starts with Newton's method instead. Wide rows turn to
// coordinate descent after one iteration of conjugate gradients for so many stored values, by when
// a descent would probably have ended.
constexpr double kValuesPerIteration = 2400;
// By the same rule, they are left to the general solver after one iteration for so many variables.
// Its time grows with the square of their number, so it gets no large problem.
constexpr int64_t kVariablesPerIteration = 8;
constexpr int64_t kLeastIterations = 1000;
constexpr int64_t kMostGeneralVariables = 128 * kKiB;
// For a problem that it may get, a descent may make one pass for so many variables, or so many
// passes if that is more.
constexpr int64_t kVariablesPerPass = 16;
constexpr int64_t kLeastAllowedPasses = 1000;
// In the first proximal step, no row has more than this much curvature beside the regulariser's.
constexpr double kMostFirstCurvature = 1e4;
constexpr double kLinearSigmaGrowth = 3;
// Rows that are too wide to factor take fewer iterations in all if each round changes less.
constexpr double kWideSigmaGrowth = 1.5;
constexpr double kMostSigmaTimesTolerance = 1e3;
// A proximal step is near enough when a Newton step gains less than this share of its movement.
constexpr double kMovementShare = 0.1;
// One that moves by less than the first share of the tolerance may be the last. It goes on until
// the gradients of its weights and of its coefficients differ by less than what is left of that
// share, or by less than the second share.
constexpr double kLastMoveShare = 0.45;
constexpr double kMismatchShare = 0.05;
constexpr int kMostLinearSteps = 200;
// At least this share of the variables, and this many, take part in a round. Fewer would save
// little.
constexpr double kLeastMovingShare = 1.0 / 16;
constexpr int64_t kLeastMoving = 1024;
constexpr int64_t kSampledPressures = 1000;
constexpr double kGapPerMove = 4;
constexpr double kCautionGrowth = 2;
// A problem has stalled after so many rounds in which sigma did not grow and the gap did not halve.
constexpr int kMostIdleRounds = 10;
// The sum X' b is made again from nothing this many times. If that is not enough, its own rounding
// is what moves the gap, and the running sum is used, as the other solver uses running gradients.
constexpr int kMostFreshSums = 4;

bool IsWide(int64_t columns) { return std::isinf(LinearFeatures::FactoringCost(columns)); }

class LinearProblem {
 public:
  LinearProblem(const LinearWork& work, kernels::DualProblems& problem)
      : work_(work),
        tolerance_(work.options.tolerance),
        pool_(work.products.pool()),
        problem_(problem),
        features_(work.products, work.stop),
        newton_(features_, problem, point_, pool_, work.stop),
        rows_(problem.variables.size()) {
    point_.row_sum.resize(features_.size());
    ForEachIndex(pool_, size(), [&](int64_t v) {
      rows_[v] = problem.variables[v].row;
      problem.gradients[v] = problem.variables[v].linear;
    });
  }

  absl::StatusOr<LinearEffort> Run() {
    RETURN_IF_ERROR(CheckCoefficients());
    const double first_gap = gap_;
    const double mean_range = SumOver(pool_, size(), [&](int64_t v) {
      return (problem_.variables[v].upper - problem_.variables[v].lower) / size();
    });
    sigma_ = std::min(2 / gap_, kMostFirstCurvature / (mean_range * work_.squared_radius));
    if (!work_.products.UsesDevice(size())) RETURN_IF_ERROR(Descend());
    while (!checked_ || gap_ >= tolerance_) {
      if (const std::optional<std::string> reason = ReasonToGiveUp()) {
        if (!work_.options.limits.keep_unconverged) return GaveUp(*reason, gap_, tolerance_);
        // Coefficients make a good machine only once they match the weights.
        if (!checked_) RETURN_IF_ERROR(Round(/*last=*/true));
        break;
      }
      const bool last = gap_ < tolerance_;
      if (!last && IsTimeToDescend()) {
        RETURN_IF_ERROR(Descend());
        continue;
      }
      if (!last && IsTimeForGeneralSolver()) return LinearEffort{.is_for_general_solver = true};
      RETURN_IF_ERROR(Round(last));
      work_.on_round(gap_, std::log(first_gap / std::max(gap_, tolerance_)) /
                               std::log(2 * first_gap / tolerance_));
    }
    return effort_;
  }

 private:
  int64_t size() const { return rows_.size(); }

  bool IsTimeToDescend() const {
    return !descended_ && IsWide(features_.size()) &&
           newton_.all_iterations() * kValuesPerIteration > size() * work_.products.row_length();
  }

  bool IsTimeForGeneralSolver() const {
    return descended_ && MayNeedGeneralSolver(size(), features_.size()) &&
           newton_.all_iterations() >
               iterations_before_descent_ +
                   std::max(size() / kVariablesPerIteration, kLeastIterations);
  }

  // Runs coordinate descent, if the rows are wide enough for it to be of use.
  absl::Status Descend() {
    descended_ = true;
    iterations_before_descent_ = newton_.all_iterations();
    double passes = kExpectedFactorisations * LinearFeatures::FactoringCost(features_.size()) /
                    (size() * (1 + work_.products.row_length()));
    if (passes < kLeastDescentPasses || (checked_ && gap_ < tolerance_)) return absl::OkStatus();
    if (MayNeedGeneralSolver(size(), features_.size())) {
      passes = std::max(size() / kVariablesPerPass, kLeastAllowedPasses);
    }
    fresh_sums_ = 0;  // The descent keeps no running sum.
    if (!checked_) RETURN_IF_ERROR(CheckCoefficients());
    const auto is_enough = [&](int64_t sweeps) {
      return LimitReached(work_.options.limits, effort_.steps + sweeps, work_.start).has_value();
    };
    const DescentGoal goal = {
        tolerance_, static_cast<int64_t>(std::min(passes, kMostDescentPasses)), is_enough};
    ASSIGN_OR_RETURN(
        const int64_t sweeps,
        DescendCoordinates(work_.products.matrix(), goal, problem_, point_.weights, work_.stop));
    effort_.steps += sweeps;
    change_ = kInfinity;
    return CheckCoefficients();
  }

  std::optional<std::string> ReasonToGiveUp() const {
    if (idle_rounds_ >= kMostIdleRounds) return "stalled";
    return LimitReached(work_.options.limits, effort_.steps, work_.start);
  }

  // Computes every gradient from the weights, and the gap from those.
  absl::Status FindGradients(bool zero_weights = false) {
    Buffer<double>& products = scratch_;
    products.resize(size());
    if (!zero_weights) RETURN_IF_ERROR(features_.Multiply(rows_, point_.weights, products));
    ForEachIndex(pool_, size(), [&](int64_t v) {
      problem_.gradients[v] = (zero_weights ? 0 : products[v]) + problem_.variables[v].linear;
    });
    const Optimality found = MeasureOptimality(problem_, 0, pool_);
    if (!std::isfinite(found.objective + found.gap())) return Overflow();
    gap_ = found.gap();
    levels_ = found.levels;
    return work_.stop.Report(0);
  }

  // Makes the weights those that the coefficients give.
  absl::Status CheckCoefficients() {
    const bool zeros = std::ranges::all_of(problem_.coefficients, [](double b) { return b == 0; });
    if (!zeros && fresh_sums_++ < kMostFreshSums) {
      RETURN_IF_ERROR(features_.MultiplyTransposed(rows_, problem_.coefficients, point_.row_sum));
    }
    point_.weights = point_.row_sum;
    RETURN_IF_ERROR(FindGradients(zeros));
    point_.levels = levels_;
    checked_ = true;
    return absl::OkStatus();
  }

  // Returns how hard a variable may press on its bound and still take part in the next round.
  double Reach() const {
    std::vector<double> pressures;
    const kernels::DualProblem& own = problem_.list.front();
    for (int64_t v = 0; v < size(); v += 1 + size() / kSampledPressures) {
      const double level = point_.levels[own.split != 0 && v >= own.split];
      pressures.push_back(std::abs(problem_.gradients[v] - level));
    }
    const double share = std::max(kLeastMovingShare, 1.0 * kLeastMoving / size());
    if (share >= 1) return kInfinity;
    const auto nth = pressures.begin() + static_cast<int64_t>(share * pressures.size());
    std::ranges::nth_element(pressures, nth);
    // The next change of the gradients is expected to lie between the last change and the gap.
    return caution_ * std::max({tolerance_, gap_, std::sqrt(gap_ * change_), *nth});
  }

  // Returns to where the current proximal step began.
  absl::Status Abandon(const PrimalPoint& start) {
    newton_.Undo();
    point_ = start;
    checked_ = false;
    return FindGradients();
  }

  // Takes one proximal step, or none if it becomes time for another method.
  absl::Status Round(bool last) {
    const double reach = Reach();
    const double gap_before = std::max(gap_, tolerance_);
    const PrimalPoint point_before = point_;
    RETURN_IF_ERROR(newton_.Begin(sigma_, reach));
    bool solved = false;
    bool matched = false;
    for (int step = 0; step < kMostLinearSteps && !solved; ++step, ++effort_.steps) {
      if (!last && (IsTimeToDescend() || IsTimeForGeneralSolver())) return Abandon(point_before);
      ASSIGN_OR_RETURN(const double gain, newton_.Step());
      if (last || newton_.largest_move() < kLastMoveShare * tolerance_) {
        ASSIGN_OR_RETURN(const double mismatch, newton_.LargestMismatch());
        const double room = kLastMoveShare * tolerance_ - newton_.largest_move();
        solved = matched = mismatch < std::max(room, kMismatchShare * tolerance_) || gain == 0;
      } else {
        solved = gain <= kMovementShare * newton_.movement();
      }
    }
    const double change = newton_.End();
    ++effort_.rounds;
    checked_ = false;
    RETURN_IF_ERROR(matched || last ? CheckCoefficients() : FindGradients());
    // A gap far beyond the moves comes from variables that should not have been held still.
    const bool held_wrongly = gap_ > kGapPerMove * newton_.largest_move();
    if (held_wrongly && gap_ > gap_before && newton_.holds_some()) {
      caution_ *= kCautionGrowth;
      RETURN_IF_ERROR(Abandon(point_before));
      return Round(last);
    }
    change_ = change;

    const bool grows = solved && gap_ >= tolerance_ && !held_wrongly &&
                       sigma_ * tolerance_ < kMostSigmaTimesTolerance;
    const bool halved = gap_ >= tolerance_ && gap_ <= halved_gap_ / 2;
    if (grows) sigma_ *= IsWide(features_.size()) ? kWideSigmaGrowth : kLinearSigmaGrowth;
    if (halved) halved_gap_ = gap_;
    idle_rounds_ = grows || halved ? 0 : idle_rounds_ + 1;
    return absl::OkStatus();
  }

  const LinearWork& work_;
  const double tolerance_;
  ThreadPool& pool_;
  kernels::DualProblems& problem_;
  PrimalPoint point_;
  LinearFeatures features_;
  NewtonMethod newton_;
  Buffer<int32_t> rows_;  // That of each variable.
  Buffer<double> scratch_;
  LinearEffort effort_;
  double sigma_ = 0;
  double gap_ = 0;
  std::array<double, 2> levels_ = {};  // Those that go with the gap.
  bool checked_ = false;  // This says whether the gap is that of the coefficients' own weights.
  double change_ = kInfinity;      // The most that the last round moved a gradient.
  double halved_gap_ = kInfinity;  // The gap when it last halved.
  double caution_ = 1;  // A factor of the reach, which grows when a round has to be redone.
  bool descended_ = false;
  int64_t iterations_before_descent_ = 0;
  int idle_rounds_ = 0;
  int fresh_sums_ = 0;
};

}  // namespace

bool MayNeedGeneralSolver(int64_t variables, int64_t columns) {
  return IsWide(columns) && variables <= kMostGeneralVariables;
}

absl::StatusOr<LinearEffort> SolveLinear(const LinearWork& work, kernels::DualProblems& problem) {
  return LinearProblem(work, problem).Run();
}

}  // namespace ballast::svm
