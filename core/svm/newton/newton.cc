#include "core/svm/newton/newton.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/loops.h"

namespace ballast::svm {
namespace {

// Conjugate gradients stop when the residual has fallen by this factor, or after so many
// iterations.
constexpr double kResidualShare = 0.1;
constexpr int64_t kMostIterations = 1000;
// A line search stops when the slope has fallen by this factor.
constexpr double kSlopeShare = 0.01;
constexpr int kMostEvaluations = 200;
// The rounding of a sum, relative to the sum of its terms' sizes.
constexpr double kRounding = 0x1p-50;

// Unlike std::clamp, this needs no branch.
double Clamp(double value, double lower, double upper) {
  const double raised = value > lower ? value : lower;
  return raised < upper ? raised : upper;
}

void AddScaled(double factor, std::span<const double> from, std::span<double> to) {
#pragma omp simd
  for (size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

template <typename... Buffers>
void Resize(int64_t size, Buffers&... buffers) {
  ((buffers.clear(), buffers.resize(size)), ...);
}

}  // namespace

// Its slope is slope + curvature t - sum_i direction_i (b_i(t) - reference_i).
struct NewtonMethod::Line {
  int64_t begin = 0;
  int64_t end = 0;
  const double* direction = nullptr;  // Of the gradients. If it is null, each has -1.
  const double* reference = nullptr;
  double slope = 0;
  double curvature = 0;
  double guess = 0;
};

double NewtonMethod::Minimize(const Line& line) {
  const auto direction = [&](int64_t i) { return line.direction ? line.direction[i] : -1; };
  const auto moved = [&](int64_t i, double t) {
    return arguments_[i] - Curvature(i) * t * direction(i);
  };
  double below = -kInfinity;
  double above = kInfinity;
  double t = line.guess;
  for (int evaluation = 0; evaluation < kMostEvaluations; ++evaluation) {
    const auto parts = ForEachRange(pool_, line.end - line.begin, [&](int64_t begin, int64_t end) {
      double slope = 0;
      double curvature = 0;
      double sizes = 0;
#pragma omp simd reduction(+ : slope, curvature, sizes)
      for (int64_t i = line.begin + begin; i < line.begin + end; ++i) {
        const double argument = moved(i, t);
        const double coefficient = Clamp(argument, lower_[i], upper_[i]);
        const double own = Curvature(i) * direction(i) * direction(i);
        slope -= direction(i) * (coefficient - line.reference[i]);
        curvature += coefficient == argument ? own : 0;
        sizes += std::abs(direction(i) * coefficient);
      }
      return std::array{slope, curvature, sizes};
    });
    std::array total = {line.slope + line.curvature * t, line.curvature, 0.0};
    for (const auto& part : parts) AddScaled(1, part, total);
    const auto [slope, curvature, sizes] = total;
    if (!(std::abs(slope) > std::max(-kSlopeShare * line.slope, kRounding * sizes))) break;
    (slope < 0 ? below : above) = t;
    double next = t - slope / curvature;
    if (next == t) break;
    if (!(next > below && next < above)) {
      next = std::isfinite(below + above)
                 ? (below + above) / 2
                 : t - std::copysign(std::max(2 * std::abs(t), 1 / sigma_), slope);
      if (next == below || next == above) break;
    }
    t = next;
  }
  if (t == 0) return 0;
  ForEachIndex(pool_, line.end - line.begin,
               [&](int64_t i) { arguments_[line.begin + i] = moved(line.begin + i, t); });
  return t;
}

absl::Status NewtonMethod::Begin(double sigma, double reach) {
  sigma_ = sigma;
  const kernels::DualProblem& own = problem_.list.front();
  const int32_t split = own.split == 0 ? own.size : own.split;
  const auto slope = [&](int64_t v) { return problem_.gradients[v] - point_.levels[v >= split]; };
  Select(
      pool_, own.size,
      [&](int64_t v) {
        const kernels::DualVariable& variable = problem_.variables[v];
        const double coefficient = problem_.coefficients[v];
        return (coefficient > variable.lower || slope(v) <= reach) &&
               (coefficient < variable.upper || slope(v) >= -reach);
      },
      [&](int64_t size) {
        Resize(size, members_, rows_, lower_, upper_, start_, arguments_, coefficients_, products_);
      },
      [&](int64_t v, int64_t i) {
        members_[i] = v;
        rows_[i] = problem_.variables[v].row;
        lower_[i] = problem_.variables[v].lower;
        upper_[i] = problem_.variables[v].upper;
        start_[i] = coefficients_[i] = problem_.coefficients[v];
        arguments_[i] = start_[i] - Curvature(i) * slope(v);
      });
  second_side_ = std::ranges::lower_bound(members_, split) - members_.begin();
  return Settle();
}

absl::Status NewtonMethod::Settle() {
  const int64_t count = members_.size();
  point_.levels[0] += Minimize({.end = second_side_, .reference = start_.data()});
  point_.levels[1] += Minimize({.begin = second_side_, .end = count, .reference = start_.data()});
  RETURN_IF_ERROR(stop_.Report(0));

  const auto clamped = [&](int64_t i) { return Clamp(arguments_[i], lower_[i], upper_[i]); };
  Select(
      pool_, count, [&](int64_t i) { return clamped(i) != coefficients_[i]; },
      [&](int64_t size) { Resize(size, changed_rows_); },
      [&](int64_t i, int64_t position) {
        changed_rows_[position] = rows_[i];
        products_[position] = clamped(i) - coefficients_[i];
        coefficients_[i] = clamped(i);
      });
  if (!changed_rows_.empty()) {
    sum_.resize(features_.size());
    RETURN_IF_ERROR(features_.MultiplyTransposed(
        changed_rows_, std::span(products_).first(changed_rows_.size()), sum_));
    AddScaled(1, sum_, point_.row_sum);
  }

  Select(
      pool_, count, [&](int64_t i) { return coefficients_[i] == arguments_[i]; },
      [&](int64_t size) { Resize(size, free_, free_rows_, curvatures_); },
      [&](int64_t i, int64_t f) {
        free_[f] = i;
        free_rows_[f] = rows_[i];
        curvatures_[f] = Curvature(i);
      });
  free_second_side_ = std::ranges::lower_bound(free_, second_side_) - free_.begin();

  movement_ = largest_move_ = 0;
  const auto measure = [&](int64_t begin, int64_t end) {
    std::array<double, 2> own = {};
    for (int64_t i = begin; i < end; ++i) {
      const double move = std::abs(coefficients_[i] - start_[i]);
      const double scaled = move == 0 ? 0 : move / Curvature(i);
      own = {own[0] + move * scaled, std::max(own[1], scaled)};
    }
    return own;
  };
  for (const auto [movement, largest] : ForEachRange(pool_, count, measure)) {
    movement_ += movement;
    largest_move_ = std::max(largest_move_, largest);
  }
  return stop_.Report(0);
}

template <typename Value>
std::array<double, 2> NewtonMethod::FreeMeans(const Value& value) const {
  const auto mean = [&](int64_t first, int64_t count) {
    const auto parts = ForEachRange(pool_, count, [&](int64_t begin, int64_t end) {
      std::array<double, 2> own = {};
      for (int64_t f = first + begin; f < first + end; ++f) {
        own = {own[0] + curvatures_[f] * value(f), own[1] + curvatures_[f]};
      }
      return own;
    });
    std::array<double, 2> total = {};
    for (const auto& part : parts) AddScaled(1, part, total);
    return total[1] > 0 ? total[0] / total[1] : 0;
  };
  return {mean(0, free_second_side_), mean(free_second_side_, free_.size() - free_second_side_)};
}

absl::Status NewtonMethod::MultiplyHessian(std::span<const double> vector,
                                           std::span<double> product) {
  RETURN_IF_ERROR(features_.Regularize(vector, product));
  if (free_.empty()) return absl::OkStatus();
  const std::span<double> own = std::span(products_).first(free_.size());
  RETURN_IF_ERROR(features_.Multiply(free_rows_, vector, own));
  const std::array<double, 2> means = FreeMeans([&](int64_t f) { return own[f]; });
  ForEachIndex(pool_, own.size(), [&](int64_t f) {
    own[f] = curvatures_[f] * (own[f] - means[f >= free_second_side_]);
  });
  sum_.resize(product.size());
  RETURN_IF_ERROR(features_.MultiplyTransposed(free_rows_, own, sum_));
  AddScaled(1, sum_, product);
  return absl::OkStatus();
}

absl::Status NewtonMethod::FindDirection(std::span<const double> gradient,
                                         std::span<double> direction) {
  RETURN_IF_ERROR(features_.Prepare({free_rows_, curvatures_, free_second_side_}, iterations_));
  std::vector<double> residual(gradient.size());
  AddScaled(-1, gradient, residual);
  std::vector<double> search = residual;
  RETURN_IF_ERROR(features_.Precondition(search));
  std::vector<double> other(gradient.size());
  double size = Dot(residual, search);
  const double enough = kResidualShare * kResidualShare * size;
  for (iterations_ = 0; size > enough && iterations_ < kMostIterations; ++iterations_) {
    RETURN_IF_ERROR(stop_.Report(0));
    RETURN_IF_ERROR(MultiplyHessian(search, other));
    const double length = size / Dot(search, other);
    if (!(length > 0 && length < kInfinity)) break;
#pragma omp simd
    for (size_t c = 0; c < search.size(); ++c) {
      direction[c] += length * search[c];
      other[c] = residual[c] -= length * other[c];
    }
    RETURN_IF_ERROR(features_.Precondition(other));
    const double before = std::exchange(size, Dot(residual, other));
    AddScaled(size / before, search, other);
    std::swap(search, other);
  }
  all_iterations_ += iterations_;
  return absl::OkStatus();
}

absl::StatusOr<double> NewtonMethod::Step() {
  std::vector<double> gradient(features_.size());
  RETURN_IF_ERROR(features_.Regularize(point_.weights, gradient));
  AddScaled(-1, point_.row_sum, gradient);
  std::vector<double> direction(gradient.size());
  RETURN_IF_ERROR(FindDirection(gradient, direction));
  const double slope = Dot(gradient, direction);
  if (!(slope < 0)) return 0;

  if (!rows_.empty()) RETURN_IF_ERROR(features_.Multiply(rows_, direction, products_));
  // The levels follow the free variables, which keeps the sums as long as those stay free.
  const std::array<double, 2> means = FreeMeans([&](int64_t f) { return products_[free_[f]]; });
  ForEachIndex(pool_, products_.size(),
               [&](int64_t i) { products_[i] -= means[i >= second_side_]; });
  RETURN_IF_ERROR(features_.Regularize(direction, gradient));
  const double length = Minimize({.end = std::ssize(members_),
                                  .direction = products_.data(),
                                  .reference = coefficients_.data(),
                                  .slope = slope,
                                  .curvature = Dot(direction, gradient),
                                  .guess = 1});
  AddScaled(length, direction, point_.weights);
  AddScaled(length, means, point_.levels);
  RETURN_IF_ERROR(Settle());
  return -slope;
}

absl::StatusOr<double> NewtonMethod::LargestMismatch() {
  if (rows_.empty()) return 0;
  std::vector<double> difference = point_.weights;
  AddScaled(-1, point_.row_sum, difference);
  RETURN_IF_ERROR(features_.Multiply(rows_, difference, products_));
  return LargestOver(pool_, products_.size(), [&](int64_t i) { return std::abs(products_[i]); });
}

void NewtonMethod::Undo() {
  ForEachIndex(pool_, members_.size(),
               [&](int64_t i) { problem_.coefficients[members_[i]] = start_[i]; });
}

double NewtonMethod::End() {
  return LargestOver(pool_, members_.size(), [&](int64_t i) {
    problem_.coefficients[members_[i]] = coefficients_[i];
    if (Curvature(i) == 0) return 0.0;
    const double gradient =
        point_.levels[i >= second_side_] + (start_[i] - arguments_[i]) / Curvature(i);
    return std::abs(gradient - std::exchange(problem_.gradients[members_[i]], gradient));
  });
}

}  // namespace ballast::svm
