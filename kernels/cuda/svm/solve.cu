// Solves each working set in one block. A thread keeps the gradients of a few neighbouring members
// in registers. A step is two searches, each one barrier long and followed by one row of the set's
// kernel matrix from the cache; all else overlaps those two loads.

#include <cmath>

#include "kernels/cuda/svm/block.cuh"
#include "kernels/cuda/svm/launch.h"
#include "kernels/svm/round.h"

namespace ballast::kernels::cuda::svm {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;
constexpr int kOwn = kSetCapacity / kThreads;
constexpr int kMemberBits = kSetCapacity - 1;

// A float that orders about as the score does, and names a member in its last bits. A double's
// upper word orders as a float with the same bits.
__device__ float Tag(float score, int member) {
  return __int_as_float((__float_as_int(score) & ~kMemberBits) | member);
}
__device__ float Tag(double score, int member) {
  return __int_as_float((__double2hiint(score) & ~kMemberBits) | member);
}

// Finds the member with the greatest tag. A barrier goes between Enter and Winner.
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
    const Pack<int32_t, kWarps> all = bests;
    int32_t best = all.at[0];
#pragma unroll
    for (int warp = 1; warp < kWarps; ++warp) best = max(best, all.at[warp]);
    return Reorder(best);
  }

  __device__ int Winner() const { return Best() & kMemberBits; }
  __device__ bool HasWinner() const { return Best() != __float_as_int(-INFINITY); }

  Pack<int32_t, kWarps> bests;
};

// An approximate quotient does for choosing a step, whose length is then applied exactly.
__device__ float Divide(float a, float b) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(b));
  return a * b;
}
__device__ double Divide(double a, double b) { return a / b; }

// How far a coefficient is from its bounds.
struct alignas(16) Room {
  double to_rise;
  double to_fall;
};

template <typename Real>
struct Shared {
  Room rooms[kSetCapacity];
  alignas(16) Real gradients[kSetCapacity];
  // With each member as the rising one's partner, the best step if there were no bounds.
  alignas(16) Real free_steps[kSetCapacity];
  Real diagonal[kSetCapacity];
  BlockArgMax</*kAnySign=*/true> rising;
  BlockArgMax</*kAnySign=*/false> falling;
};

template <typename Real, bool kTwoSided>
class SetSolver {
 public:
  __device__ SetSolver(const DeviceBatch& batch, int index, Shared<Real>& shared)
      : batch_(batch),
        problem_(batch.problems[index]),
        shared_(shared),
        kernel_(static_cast<const Real*>(batch.set_kernels) +
                int64_t{index} * batch.set_pitch * batch.set_pitch),
        size_(problem_.set_size),
        first_(threadIdx.x * kOwn),
        row_bytes_(batch.set_pitch * sizeof(Real)),
        own_kernel_(reinterpret_cast<const char*>(kernel_ + (first_ < size_ ? first_ : 0))) {
    asm("" : "+l"(own_kernel_));  // Or each load would add its parts up again.
  }

  __device__ __forceinline__ void Load() {
    Room rooms[kOwn];
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      const int member = min(first_ + e, size_ - 1);
      const int64_t v = problem_.spec.start + problem_.set[member];
      const double coefficient = batch_.coefficients[v];
      if (kTwoSided) turn_ |= (problem_.set[member] < problem_.spec.split) << e;
      gradients_.at[e] = batch_.gradients[v] - problem_.middle;
      diagonal_[e] = kernel_[member * (batch_.set_pitch + 1)];
      rooms[e] = {batch_.variables[v].upper - coefficient, coefficient - batch_.variables[v].lower};
    }
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      shared_.rooms[first_ + e] = rooms[e];
      shared_.diagonal[first_ + e] = diagonal_[e];
      if (first_ + e < size_) NoteRoom(first_ + e, rooms[e]);
    }
  }

  // Returns the number of steps.
  __device__ __forceinline__ int Minimize() {
    const Real early = problem_.inner_tolerance.early;
    const Real late = problem_.inner_tolerance.late;
    const bool relaxed = problem_.spec.size >= kLeastRelaxedSize && problem_.spec.plain_steps == 0;
    Move rose = {};
    Move fell = {};
    bool idle = false;  // Whether the last turn took no step.
    for (int steps = 0;; turn_ = ~turn_) {
      const int i = FindRising();
      const bool can_step = !kTwoSided || shared_.rising.HasWinner();
      const Row row_i = LoadRow(i);
      // Only now has every thread read the rooms that the last step changes.
      if (threadIdx.x == 0 && steps > 0 && !idle) {
        shared_.rooms[rose.member] = rose.room;
        shared_.rooms[fell.member] = fell.room;
      }
      const bool violated = EnterFalling(i, row_i) >= (steps < kEarlySteps ? early : late);
      const bool go_on = __syncthreads_or(can_step && violated && steps < kMaxStepsPerRound);
      const int j = shared_.falling.Winner();
      const Row row_j = LoadRow(j);
      const Real best_step = kTwoSided && !go_on ? 0 : max(shared_.free_steps[j], Real{0});
      const Real free_step = relaxed && go_on ? RelaxationOf(i, j) * best_step : best_step;
      const Room room_i = shared_.rooms[i];
      const Room room_j = shared_.rooms[j];
      const double step = Least(Least(room_i.to_rise, room_j.to_fall), free_step);
      rose = {i, {room_i.to_rise - step, room_i.to_fall + step}};
      fell = {j, {room_j.to_rise + step, room_j.to_fall - step}};
      NoteRoom(i, rose.room);
      NoteRoom(j, fell.room);
      // Taking this 1 from the step keeps the compiler from waiting for row j before the above.
      const Real length = step;
      const Real one = copysign(Real{1}, length);
#pragma unroll
      for (int e = 0; e < kOwn; ++e) {
        gradients_.at[e] = fma(length, fma(-one, row_j.at[e], row_i.at[e]), gradients_.at[e]);
      }
      if (!go_on && (!kTwoSided || idle)) return steps;
      idle = !go_on;
      steps += go_on;
    }
  }

  // Writes back the coefficients, lists those that moved, and keeps the newest that are free.
  __device__ __forceinline__ void Store(int steps, SumTask& update) const {
    const int64_t start = problem_.spec.start;
    int32_t members[kOwn];
    int32_t rows[kOwn];
    double before[kOwn];
    double after[kOwn];
    uint8_t freedom[kOwn];
    int moved_count = 0;
    int free_count = 0;
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      const int member = min(first_ + e, size_ - 1);
      members[e] = problem_.set[member];
      rows[e] = problem_.set_rows[member];
      const DualVariable& variable = batch_.variables[start + members[e]];
      const Room room = shared_.rooms[member];
      before[e] = batch_.coefficients[start + members[e]];
      after[e] = CoefficientFromRoom(variable.lower, variable.upper, room.to_fall, room.to_rise);
      freedom[e] = FreedomOf(after[e], variable.lower, variable.upper);
      moved_count += first_ + e < size_ && after[e] != before[e];
      free_count += first_ + e < size_ && freedom[e] == kFree;
    }
    Prefix moved = BlockPrefix(moved_count);
    const Prefix free = BlockPrefix(free_count);
    const int kept = problem_.spec.size > kSetCapacity ? min(free.total, kSetCapacity / 2) : 0;
    int place = free.before - (free.total - kept);  // Negative for those too old to keep.
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      if (first_ + e >= size_) break;
      const bool keep = freedom[e] == kFree && place++ >= 0;
      if (keep) problem_.set[place - 1] = members[e];
      batch_.eligible[start + members[e]] = keep ? 0 : freedom[e];
      if (after[e] == before[e]) continue;
      batch_.coefficients[start + members[e]] = after[e];
      problem_.moved_rows[moved.before] = rows[e];
      reinterpret_cast<Real*>(problem_.moves)[moved.before++] = after[e] - before[e];
    }
    if (threadIdx.x != 0) return;
    problem_.kept = kept;
    problem_.steps += moved.total > 0 ? steps : 0;
    update.term_count = moved.total;
  }

 private:
  using Row = Pack<Real, kOwn>;

  struct Move {
    int member;
    Room room;
  };

  static __device__ double Least(double a, double b) { return b < a ? b : a; }

  __device__ Row LoadRow(int member) const {
    const char* values = own_kernel_ + uint64_t{row_bytes_} * static_cast<uint32_t>(member);
    __builtin_assume(__isGlobal(values));
    return *reinterpret_cast<const Row*>(values);
  }

  // Row i is in the cache by now.
  __device__ float RelaxationOf(int i, int j) const {
    const float value = kernel_[i * batch_.set_pitch + j];
    return Relaxation(
        Divide(2 * value, static_cast<float>(shared_.diagonal[i] + shared_.diagonal[j])));
  }

  // Those among this thread's members that may step now.
  __device__ uint32_t InTurn(uint32_t members) const {
    return kTwoSided ? members & turn_ : members;
  }

  __device__ void NoteRoom(int member, Room room) {
    const uint32_t bit = member / kOwn == threadIdx.x ? 1u << member % kOwn : 0;
    can_rise_ = room.to_rise > 0 ? can_rise_ | bit : can_rise_ & ~bit;
    can_fall_ = room.to_fall > 0 ? can_fall_ | bit : can_fall_ & ~bit;
  }

  // The member with the lowest gradient that can rise. Publishes the gradients on the way.
  __device__ __forceinline__ int FindRising() {
    float best = -INFINITY;
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      if (InTurn(can_rise_) >> e & 1) best = fmaxf(best, Tag(-gradients_.at[e], first_ + e));
    }
    *reinterpret_cast<Row*>(shared_.gradients + first_) = gradients_;
    shared_.rising.Enter(best);
    __syncthreads();
    return shared_.rising.Winner();
  }

  // Enters the partner that would lower the objective most. Returns this thread's steepest slope.
  __device__ __forceinline__ Real EnterFalling(int rising, const Row& row) {
    const Real lowest = shared_.gradients[rising];
    const Real own = shared_.diagonal[rising];
    Row free_steps;
    float best = -INFINITY;
    Real steepest = -1;
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      const Real slope = gradients_.at[e] - lowest;
      const Real curvature = fma(Real{-2}, row.at[e], own + diagonal_[e]);
      free_steps.at[e] = Divide(slope, UsableCurvature(curvature));
      const float tag = Tag(slope * free_steps.at[e], first_ + e);
      const bool candidate = (InTurn(can_fall_) >> e & 1) && slope > 0;
      best = fmaxf(best, candidate ? tag : -INFINITY);
      steepest = max(steepest, candidate ? slope : -1);
    }
    shared_.falling.Enter(best);
    *reinterpret_cast<Row*>(shared_.free_steps + first_) = free_steps;
    return steepest;
  }

  const DeviceBatch& batch_;
  DeviceProblem& problem_;
  Shared<Real>& shared_;
  const Real* const kernel_;
  const int size_;
  const int first_;  // Of this thread's members.
  const uint32_t row_bytes_;
  const char* own_kernel_;
  Row gradients_;
  Real diagonal_[kOwn];
  // A bit for each of this thread's members.
  uint32_t can_rise_ = 0;
  uint32_t can_fall_ = 0;
  uint32_t turn_ = 0;  // Whether it is their side's turn.
};

template <typename Real, bool kTwoSided>
__global__ void __launch_bounds__(kThreads) SolveKernel(const __grid_constant__ DeviceBatch batch) {
  __shared__ Shared<Real> shared;
  const int index = batch.active[blockIdx.x];
  if (batch.problems[index].set_size == 0) {
    if (threadIdx.x == 0) batch.updates[index].term_count = 0;
    return;
  }
  SetSolver<Real, kTwoSided> solver(batch, index, shared);
  solver.Load();
  const int steps = solver.Minimize();
  solver.Store(steps, batch.updates[index]);
}

template <typename Real>
auto SolveKernelFor(const DeviceBatch& batch) {
  return batch.two_sided ? SolveKernel<Real, true> : SolveKernel<Real, false>;
}

}  // namespace

void SolveSets(cudaStream_t stream, Layout layout, const DeviceBatch& batch) {
  const auto kernel =
      UsesFloats(layout) ? SolveKernelFor<float>(batch) : SolveKernelFor<double>(batch);
  kernel<<<batch.active_count, kThreads, 0, stream>>>(batch);
}

}  // namespace ballast::kernels::cuda::svm
