// One round of the solver, as every back end runs it.
//
// Choose. The working set starts with the variables that the last round kept. Variable v belongs to
//   bucket v mod the set's capacity, and each bucket nominates two of its other variables: the
//   lowest gradient that can rise and the highest that can fall. The best nominees to rise fill
//   half of the room, and the best to fall the rest. That takes no sort, and the pair that defines
//   the gap is always in the set. A problem that fits the set is chosen whole.
// Solve. Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin, 2005)
//   runs on the set's kernel matrix until the set's own gap is below InnerTolerance. Of the
//   variables that end strictly between their bounds, the newest are kept, up to half a set.
// Update. Every gradient takes in the kernel values of the variables that moved.

#pragma once

#include <algorithm>
#include <cstdint>

namespace ballast::kernels {

// Bounds the time of a round, and so the time to cancel.
inline constexpr int kMaxStepsPerRound = 8192;

// Stands in for any lower curvature, as in LIBSVM.
inline constexpr double kLeastCurvature = 1e-12;

inline constexpr uint8_t kCanRise = 1;
inline constexpr uint8_t kCanFall = 2;
inline constexpr uint8_t kFree = kCanRise | kCanFall;

constexpr uint8_t FreedomOf(double coefficient, double lower, double upper) {
  return (coefficient < upper ? kCanRise : 0) | (coefficient > lower ? kCanFall : 0);
}

// Solving a set much further than the whole problem is wasted, since the others then undo it.
inline constexpr double kInnerGap = 0.1;
inline constexpr double kInnerTolerance = 0.9;

constexpr double InnerTolerance(double gap, double tolerance) {
  return std::max(kInnerGap * gap, kInnerTolerance * tolerance);
}

// A step works on a coefficient's distances to its bounds, which reach 0 exactly. The shorter one
// is the more precise.
constexpr double CoefficientFromRoom(double lower, double upper, double to_fall, double to_rise) {
  return to_fall < to_rise ? lower + to_fall : upper - to_rise;
}

}  // namespace ballast::kernels
