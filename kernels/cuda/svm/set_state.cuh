// What the threads that solve one working set share, and how they search it.

#pragma once

#include <cmath>

#include "kernels/cuda/svm/block.cuh"
#include "kernels/cuda/svm/launch.h"

namespace ballast::kernels::cuda::svm {

// The warps that hold the members of the set.
inline constexpr int kMemberWarps = 8;
inline constexpr int kMemberBits = kSetCapacity - 1;

// A float that orders about as the score does, and names a member in its last bits. A double's
// upper word orders as a float with the same bits.
__device__ inline float Tag(float score, int member) {
  return __int_as_float((__float_as_int(score) & ~kMemberBits) | member);
}
__device__ inline float Tag(double score, int member) {
  return __int_as_float((__double2hiint(score) & ~kMemberBits) | member);
}

// Finds the member with the greatest tag. A barrier goes between Enter and Winner. Without
// kAnySign, negative tags only lose to the others, in no useful order.
template <bool kAnySign>
struct BlockArgMax {
  // Between a float's bits and an integer of the same order, in either direction.
  static __device__ int32_t Reorder(int32_t bits) {
    return kAnySign ? bits ^ (bits >> 31 & INT32_MAX) : bits;
  }

  __device__ void Enter(float tag) {
    const int32_t best = MaxOfLanes(Reorder(__float_as_int(tag)));
    if (Lane() == 0) bests.at[Warp()] = best;
  }

  // The greatest tag's bits.
  __device__ int32_t Best() const {
    const Pack<int32_t, kMemberWarps> all = bests;
    int32_t best = all.at[0];
#pragma unroll
    for (int warp = 1; warp < kMemberWarps; ++warp) best = max(best, all.at[warp]);
    return Reorder(best);
  }

  __device__ int Winner() const { return Best() & kMemberBits; }
  __device__ bool HasWinner() const { return Best() != __float_as_int(-INFINITY); }

  Pack<int32_t, kMemberWarps> bests;
};

// An approximate quotient does for choosing a step, whose length is then applied exactly.
__device__ inline float Divide(float a, float b) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(b));
  return a * b;
}
__device__ inline double Divide(double a, double b) { return a / b; }

__device__ inline double Least(double a, double b) { return b < a ? b : a; }

// How far a coefficient is from its bounds.
struct alignas(16) Room {
  double to_rise;
  double to_fall;
};

// What the planning warp tells the others about a step.
struct alignas(16) StepPlan {
  float length;
  // These are all ones, or 0 if the step takes the rising or the falling member to its bound.
  uint32_t can_rise;
  uint32_t can_fall;
  float least_slope;  // That the next step needs. It is negative if the set is solved.
};

template <typename Real>
struct SetState {
  Room rooms[kSetCapacity];
  alignas(16) Real gradients[kSetCapacity];
  // Each member's best step as the rising one's partner, if there were no bounds. When looking
  // ahead, it is the rising member's row of kernel values instead.
  alignas(16) Real for_partners[kSetCapacity];
  Real diagonal[kSetCapacity];
  BlockArgMax</*kAnySign=*/true> rising;
  BlockArgMax</*kAnySign=*/false> falling;
  StepPlan plan;
};

}  // namespace ballast::kernels::cuda::svm
