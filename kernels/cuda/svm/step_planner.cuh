// The warp that works out each step's length while the members' warps wait for its kernel rows.
//
// It passes the same barriers as SetSolver::MinimizeLookingAhead, and it alone touches the rooms
// meanwhile. It tells the others in float32, and then applies the step to the rooms exactly. Two
// rooms that round to the same float both count as used up for the rest of the round.

#pragma once

#include <cmath>

#include "kernels/cuda/svm/launch.h"
#include "kernels/cuda/svm/set_state.cuh"
#include "kernels/svm/round.h"

namespace ballast::kernels::cuda::svm {

__device__ __forceinline__ void PlanSteps(const DeviceProblem& problem, SetState<float>& state) {
  float least_slope = problem.inner_tolerance.early;
  const float late = problem.inner_tolerance.late;
  const float relaxed = problem.spec.size >= kLeastRelaxedSize;
  __syncthreads();
  if (!state.rising.HasWinner()) return;
  int i = state.rising.Winner();
  __syncthreads();
  bool is_best = true;  // This says whether i was picked by the gradients as they are now.
  for (int steps = 0;;) {
    const float own = state.diagonal[i];
    const Room room_i = state.rooms[i];
    const float rise = room_i.to_rise;
    const bool go_on = __syncthreads_or(false);
    const float lowest = state.gradients[i];
    const int j = state.falling.Winner();
    if (go_on) {
      const Room room_j = state.rooms[j];
      const float fall = room_j.to_fall;
      const float common = 2 * state.for_partners[j];
      const float both = own + state.diagonal[j];
      const float best_step = Divide(state.gradients[j] - lowest, UsableCurvature(both - common));
      const float free_step = Relaxation(relaxed * Divide(common, both)) * best_step;
      const float length = min(min(rise, fall), free_step);
      if (++steps == kEarlySteps) least_slope = late;
      if (steps == kMaxStepsPerRound) least_slope = INFINITY;
      state.plan = {length, rise > length ? ~0u : 0, fall > length ? ~0u : 0, least_slope};
      const int next = state.rising.HasWinner() ? state.rising.Winner() : j;
      __syncthreads();
      const double step = length < min(rise, fall) ? length : Least(room_i.to_rise, room_j.to_fall);
      state.rooms[i] = {room_i.to_rise - step, room_i.to_fall + step};
      state.rooms[j] = {room_j.to_rise + step, room_j.to_fall - step};
      i = next;
    } else {
      const int next = state.rising.Winner();
      const bool solved = is_best || !state.rising.HasWinner() || lowest <= state.gradients[next];
      state.plan = {0, ~0u, ~0u, solved ? -1 : least_slope};
      __syncthreads();
      if (solved) return;
      i = next;
    }
    is_best = !go_on;
  }
}

}  // namespace ballast::kernels::cuda::svm
