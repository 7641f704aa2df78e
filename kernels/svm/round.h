// One round of the solver, as every back end runs it.
//
// Align. With two sides, a constant is added to the second's gradients, which changes no step, to
//   give both sides' gaps the same middle. The gap over all variables is then the larger of the
//   two.
// Choose. The working set starts with the variables that the last round kept. Variable v belongs to
//   bucket v mod the set's capacity. For each way, to rise and to fall, a bucket offers two of
//   its other variables: a random one whose gradient is past the middle of the last gap, and the
//   one that is furthest past. Some of the random ones join the set. The best of the others to rise
//   fill half of the room left, and the best to fall the rest. That takes no sort, and the pair
//   that defines the gap is always in the set. A problem that fits the set is chosen whole.
// Solve. Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin, 2005)
//   runs on the set's kernel matrix until the set's own gap is below InnerTolerance, with each
//   step lengthened by Relaxation. Of the variables that end strictly between their bounds, the
//   newest are kept, up to half a set. Two sides take turns to step, each within itself, until
//   neither has a step to take. Unless the steps are plain, a back end may pick the rising member
//   one step early.
// Update. Every gradient takes in the kernel values of the variables that moved.

#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace ballast::kernels {

// Bounds the time of a round, and so the time to cancel.
inline constexpr int kMaxStepsPerRound = 8192;

inline constexpr double kLeastCurvature = 1e-12;

// The curvature that a step is measured with. In float64 that is LIBSVM's rule; a float needs a
// floor, or a step's gain could overflow.
template <typename Real>
constexpr Real UsableCurvature(Real curvature) {
  return curvature > (sizeof(Real) == sizeof(double) ? 0 : Real{kLeastCurvature})
             ? curvature
             : Real{kLeastCurvature};
}

// In a problem of many variables, a step goes beyond the best point along its pair. The rows around
// the pair would soon ask for more of the same, and the more so the more alike rows are. `likeness`
// is twice the pair's kernel value over the sum of their own, and may be NaN.
inline constexpr int kLeastRelaxedSize = 16384;
inline constexpr float kOvershootPerLikeness = 2;
inline constexpr float kMostOvershoot = 0.5;
constexpr float Relaxation(float likeness) {
  const float overshoot = kOvershootPerLikeness * likeness;
  return overshoot > kMostOvershoot ? 1 + kMostOvershoot : overshoot > 0 ? 1 + overshoot : 1;
}

inline constexpr uint8_t kCanRise = 1;
inline constexpr uint8_t kCanFall = 2;
inline constexpr uint8_t kFree = kCanRise | kCanFall;

constexpr uint8_t FreedomOf(double coefficient, double lower, double upper) {
  return (coefficient < upper ? kCanRise : 0) | (coefficient > lower ? kCanFall : 0);
}

// The lowest gradient of some variables that can rise, and the highest of those that can fall.
struct Extremes {
  static constexpr double kNone = std::numeric_limits<double>::infinity();

  constexpr void Add(uint8_t freedom, double gradient) {
    if ((freedom & kCanRise) != 0 && gradient < lowest) lowest = gradient;
    if ((freedom & kCanFall) != 0 && gradient > highest) highest = gradient;
  }
  constexpr double gap() const { return highest - lowest; }
  // Or the one of the two that there is.
  constexpr double middle() const {
    if (lowest == kNone) return highest;
    return highest == -kNone ? lowest : lowest / 2 + highest / 2;
  }

  double lowest = kNone;
  double highest = -kNone;
};

// How many random candidates join for each way. While most moves go from bound to bound, the worst
// violators are so alike that a few steps satisfy them all; a mixed set gets much further.
constexpr int SampleQuota(int capacity, int kept) { return (capacity / 2 - kept) * 3 / 4; }

// The variable with the highest draw is a bucket's random candidate. Never 0.
constexpr uint32_t Draw(uint32_t variable, uint32_t steps) {
  return (variable * 0x9E3779B1u ^ steps * 0x85EBCA6Bu) * 0xC2B2AE35u | 1;
}

// Solving a set much further than the whole problem is wasted, since the others then undo it. The
// first steps aim further, to be worth the cost of their round.
inline constexpr int kEarlySteps = 128;
inline constexpr double kEarlyShareOfGap = 0.1;
inline constexpr double kLateShareOfGap = 0.5;
inline constexpr double kShareOfTolerance = 0.9;

struct InnerTolerance {
  static constexpr InnerTolerance For(double gap, double tolerance) {
    return {.early = std::max(kEarlyShareOfGap * gap, kShareOfTolerance * tolerance),
            .late = std::max(kLateShareOfGap * gap, kShareOfTolerance * tolerance)};
  }

  double early;
  double late;
};

// A step works on a coefficient's distances to its bounds, which reach 0 exactly. The shorter one
// is the more precise.
constexpr double CoefficientFromRoom(double lower, double upper, double to_fall, double to_rise) {
  return to_fall < to_rise ? lower + to_fall : upper - to_rise;
}

}  // namespace ballast::kernels
