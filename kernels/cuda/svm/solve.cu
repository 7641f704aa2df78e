// Solves each working set in one block. A thread keeps the gradients of a few neighbouring members
// in registers. A step is two searches, each one barrier long and followed by one row of the set's
// kernel matrix from the cache; all else overlaps those two loads.
//
// In float32, a problem of one side looks ahead instead: the search for a step's partner also picks
// the member that rises in the next step, by the gradients as they are before this one. A step then
// waits for one barrier and one load, and a solution takes a few percent more steps.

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

template <typename Real, bool kTwoSided>
constexpr bool kMayLookAhead = sizeof(Real) == sizeof(float) && !kTwoSided;

// With one barrier to a step, some threads write the next step's state while others still read this
// one's. Looking ahead therefore keeps two copies, and uses them in turn.
template <typename Real, bool kTwoSided>
struct Shared {
  Room rooms[kMayLookAhead<Real, kTwoSided> ? 2 : 1][kSetCapacity];
  // Without looking ahead, the second has each member's best step as the rising one's partner, if
  // there were no bounds.
  alignas(16) Real gradients[2][kSetCapacity];
  alignas(16) Real rising_rows[kMayLookAhead<Real, kTwoSided> ? 2 : 1][kSetCapacity];
  Real diagonal[kSetCapacity];
  BlockArgMax</*kAnySign=*/true> rising[2];
  BlockArgMax</*kAnySign=*/false> falling[2];
};

template <typename Real, bool kTwoSided>
class SetSolver {
 public:
  __device__ SetSolver(const DeviceBatch& batch, int index, Shared<Real, kTwoSided>& shared)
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
      for (auto& copy : shared_.rooms) copy[first_ + e] = rooms[e];
      shared_.diagonal[first_ + e] = diagonal_[e];
      if (first_ + e < size_) NoteRoom(first_ + e, rooms[e]);
    }
  }

  // Returns the number of steps.
  __device__ __forceinline__ int Minimize() {
    if constexpr (kMayLookAhead<Real, kTwoSided>) {
      if (problem_.spec.plain_steps == 0) return MinimizeLookingAhead();
    }
    const Real early = problem_.inner_tolerance.early;
    const Real late = problem_.inner_tolerance.late;
    const bool relaxed = problem_.spec.size >= kLeastRelaxedSize && problem_.spec.plain_steps == 0;
    Move rose = {};
    Move fell = {};
    bool idle = false;  // This says whether the last turn took no step.
    for (int steps = 0;; turn_ = ~turn_) {
      const int i = FindRising();
      const bool can_step = !kTwoSided || shared_.rising[0].HasWinner();
      const Row row_i = LoadRow(i);
      // Only now has every thread read the rooms that the last step changes.
      if (threadIdx.x == 0 && steps > 0 && !idle) {
        shared_.rooms[0][rose.member] = rose.room;
        shared_.rooms[0][fell.member] = fell.room;
      }
      Row free_steps;
      const bool violated = EnterFalling(shared_.gradients[0][i], shared_.diagonal[i], row_i, 0,
                                         free_steps) >= (steps < kEarlySteps ? early : late);
      *reinterpret_cast<Row*>(shared_.gradients[1] + first_) = free_steps;
      const bool go_on = __syncthreads_or(can_step && violated && steps < kMaxStepsPerRound);
      const int j = shared_.falling[0].Winner();
      const Row row_j = LoadRow(j);
      const Real best_step = kTwoSided && !go_on ? 0 : max(shared_.gradients[1][j], Real{0});
      const Real free_step = relaxed && go_on ? RelaxationOf(i, j) * best_step : best_step;
      const Room room_i = shared_.rooms[0][i];
      const Room room_j = shared_.rooms[0][j];
      const double step = Least(Least(room_i.to_rise, room_j.to_fall), free_step);
      rose = {i, {room_i.to_rise - step, room_i.to_fall + step}};
      fell = {j, {room_j.to_rise + step, room_j.to_fall - step}};
      NoteRoom(i, rose.room);
      NoteRoom(j, fell.room);
      UpdateGradients(step, row_i, row_j);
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
      const Room room = shared_.rooms[0][member];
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

  __device__ Real ValueAt(uint32_t row, uint32_t column) const {
    __builtin_assume(__isGlobal(kernel_));
    return kernel_[row * static_cast<uint32_t>(batch_.set_pitch) + column];
  }

  // Row i is in the cache by now.
  __device__ float RelaxationOf(int i, int j) const {
    const float value = ValueAt(i, j);
    return Relaxation(
        Divide(2 * value, static_cast<float>(shared_.diagonal[i] + shared_.diagonal[j])));
  }

  // Those among this thread's members that may step now.
  __device__ uint32_t InTurn(uint32_t members) const {
    return kTwoSided ? members & turn_ : members;
  }

  static __device__ uint32_t OwnBit(uint32_t member) {
    return member / kOwn == threadIdx.x ? 1u << member % kOwn : 0;
  }

  __device__ void NoteRoom(int member, Room room) {
    const uint32_t bit = OwnBit(member);
    can_rise_ = room.to_rise > 0 ? can_rise_ | bit : can_rise_ & ~bit;
    can_fall_ = room.to_fall > 0 ? can_fall_ | bit : can_fall_ & ~bit;
  }

  // A member's gradient after a step, given its kernel values with the rising and the falling one.
  static __device__ __forceinline__ Real AfterStep(Real gradient, Real length, Real to_i,
                                                   Real to_j) {
    // Taking this 1 from the length keeps the compiler from waiting for row j before it is known.
    return fma(length, fma(-copysign(Real{1}, length), to_j, to_i), gradient);
  }

  __device__ __forceinline__ void UpdateGradients(Real length, const Row& row_i, const Row& row_j) {
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      gradients_.at[e] = AfterStep(gradients_.at[e], length, row_i.at[e], row_j.at[e]);
    }
  }

  // Enters the member with the lowest gradient among `members`. Publishes the gradients on the way.
  __device__ __forceinline__ void EnterRising(uint32_t members, int copy) {
    float best = -INFINITY;
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      if (members >> e & 1) best = fmaxf(best, Tag(-gradients_.at[e], first_ + e));
    }
    *reinterpret_cast<Row*>(shared_.gradients[copy] + first_) = gradients_;
    shared_.rising[copy].Enter(best);
  }

  __device__ __forceinline__ int FindRising() {
    EnterRising(InTurn(can_rise_), 0);
    __syncthreads();
    return shared_.rising[0].Winner();
  }

  // Enters the partner that would lower the objective most, given the rising member's gradient, its
  // own kernel value and its row. Returns this thread's steepest slope.
  __device__ __forceinline__ Real EnterFalling(Real lowest, Real own, const Row& row, int copy,
                                               Row& free_steps) {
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
    shared_.falling[copy].Enter(best);
    return steepest;
  }

  __device__ __forceinline__ int MinimizeLookingAhead() {
    Real early = problem_.inner_tolerance.early;
    Real late = problem_.inner_tolerance.late;
    asm("" : "+f"(early), "+f"(late));  // Or each step would convert them again.
    const bool relaxed = problem_.spec.size >= kLeastRelaxedSize;
    int i = FindRising();
    if (!shared_.rising[0].HasWinner()) return 0;
    Row row_i = LoadRow(i);
    Real lowest = shared_.gradients[0][i];
    Real own = shared_.diagonal[i];
    Move rose = {i, shared_.rooms[0][i]};
    Move fell = rose;
    bool is_best = true;  // This says whether i was picked by the gradients as they are now.
    int steps = 0;
    for (int copy = 1;; copy ^= 1) {
      Row unused;
      *reinterpret_cast<Row*>(shared_.rising_rows[copy] + first_) = row_i;
      EnterRising(can_rise_ & ~OwnBit(i), copy);
      const bool violated =
          EnterFalling(lowest, own, row_i, copy, unused) >= (steps < kEarlySteps ? early : late);
      const bool go_on = __syncthreads_or(violated && steps < kMaxStepsPerRound);
      const int j = shared_.falling[copy].Winner();
      const Row row_j = LoadRow(j);
      const bool has_other = shared_.rising[copy].HasWinner();
      int next = has_other ? shared_.rising[copy].Winner() : j;
      asm("" : "+r"(next));  // Or its row would wait for row j, in case it is the same.
      const Row row_next = LoadRow(next);
      const Real next_to_j = ValueAt(j, next);
      __syncwarp();  // This keeps the compiler from putting off those loads.
      const Real next_to_i = shared_.rising_rows[copy][next];
      const Real shared = 2 * shared_.rising_rows[copy][j];
      const Real next_gradient = shared_.gradients[copy][next];

      const Real both = own + shared_.diagonal[j];
      const Real best_step =
          Divide(shared_.gradients[copy][j] - lowest, UsableCurvature(both - shared));
      const Real free_step = (relaxed ? Relaxation(Divide(shared, both)) : 1) * best_step;
      const Room room_i = shared_.rooms[copy][i];
      const Room room_j = shared_.rooms[copy][j];
      const double step = Least(Least(room_i.to_rise, room_j.to_fall), go_on ? free_step : 0);
      Room* const next_rooms = shared_.rooms[copy ^ 1];  // They still lack the last step.
      const auto publish = [&] {
        if (threadIdx.x != 0) return;
        next_rooms[rose.member] = rose.room;
        next_rooms[fell.member] = fell.room;
      };
      publish();
      rose = {i, {room_i.to_rise - step, room_i.to_fall + step}};
      fell = {j, {room_j.to_rise + step, room_j.to_fall - step}};
      publish();
      if (!go_on && (is_best || !has_other || lowest <= next_gradient)) break;
      NoteRoom(i, rose.room);
      NoteRoom(j, fell.room);
      UpdateGradients(step, row_i, row_j);
      lowest = AfterStep(next_gradient, step, next_to_i, next_to_j);
      i = next;
      row_i = row_next;
      own = shared_.diagonal[next];
      is_best = !go_on;
      steps += go_on;
    }
    __syncthreads();
    return steps;
  }

  const DeviceBatch& batch_;
  DeviceProblem& problem_;
  Shared<Real, kTwoSided>& shared_;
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
  uint32_t turn_ = 0;  // This says whether it is their side's turn.
};

template <typename Real, bool kTwoSided>
__global__ void __launch_bounds__(kThreads, 2)
    SolveKernel(const __grid_constant__ DeviceBatch batch) {
  extern __shared__ __align__(16) char memory[];
  auto& shared = *reinterpret_cast<Shared<Real, kTwoSided>*>(memory);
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

template <typename Real, bool kTwoSided>
void Launch(cudaStream_t stream, const DeviceBatch& batch) {
  constexpr int kBytes = sizeof(Shared<Real, kTwoSided>);
  const auto kernel = SolveKernel<Real, kTwoSided>;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes);
  kernel<<<batch.active_count, kThreads, kBytes, stream>>>(batch);
}

}  // namespace

void SolveSets(cudaStream_t stream, Layout layout, const DeviceBatch& batch) {
  if (UsesFloats(layout)) {
    (batch.two_sided ? Launch<float, true> : Launch<float, false>)(stream, batch);
  } else {
    (batch.two_sided ? Launch<double, true> : Launch<double, false>)(stream, batch);
  }
}

}  // namespace ballast::kernels::cuda::svm
