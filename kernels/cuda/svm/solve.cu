// Solves each working set in one block. A thread keeps the gradients of a few neighbouring members
// in registers. A step is two searches, each one barrier long and followed by one row of the set's
// kernel matrix from the cache; all else overlaps those two loads.
//
// In float32, a problem of one side looks ahead instead: the search for a step's partner also picks
// the member that rises in the next step, by the gradients as they are before this one. A step then
// waits for one search and one load, and a solution takes a few percent more steps. One more warp,
// in step_planner.cuh, does the work that is the same for all members.

#include <cmath>

#include "kernels/cuda/svm/block.cuh"
#include "kernels/cuda/svm/early_start.cuh"
#include "kernels/cuda/svm/launch.h"
#include "kernels/cuda/svm/set_state.cuh"
#include "kernels/cuda/svm/step_planner.cuh"
#include "kernels/svm/round.h"

namespace ballast::kernels::cuda::svm {
namespace {

constexpr int kMemberThreads = kMemberWarps * kWarp;
constexpr int kOwn = kSetCapacity / kMemberThreads;
// A GPU with this many multiprocessors may have its L2 cache in two halves.
constexpr int kManyProcessors = 100;
constexpr int kReadersPerShare = 4;

template <typename Real, bool kTwoSided>
constexpr bool kMayLookAhead = sizeof(Real) == sizeof(float) && !kTwoSided;

template <typename Real, bool kTwoSided>
constexpr int kThreads = kMemberThreads + (kMayLookAhead<Real, kTwoSided> ? kWarp : 0);

template <typename Real>
__device__ const char* MatrixOf(const DeviceBatch& batch, int index) {
  return static_cast<const char*>(batch.set_kernels) +
         index * sizeof(Real) * batch.set_pitch * batch.set_pitch;
}

template <typename Real, bool kTwoSided>
class SetSolver {
 public:
  __device__ SetSolver(const DeviceBatch& batch, int index, SetState<Real>& shared)
      : batch_(batch),
        problem_(batch.problems[index]),
        shared_(shared),
        size_(problem_.set_size),
        first_(threadIdx.x * kOwn),
        row_bytes_(batch.set_pitch * sizeof(Real)),
        matrix_(MatrixOf<Real>(batch, index)),
        own_kernel_(matrix_ + (first_ < size_ ? first_ : 0) * sizeof(Real)) {
    asm("" : "+l"(matrix_), "+l"(own_kernel_));  // Or each load would add their parts up again.
  }

  __device__ __forceinline__ void Load() {
    Room rooms[kOwn];
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      const int member = min(first_ + e, size_ - 1);
      const int64_t v = problem_.spec.start + problem_.set[member];
      const double coefficient = batch_.coefficients[v];
      if (kTwoSided && problem_.set[member] < problem_.spec.split) turn_ |= BitAt(e);
      members_[e] = first_ + e;
      asm("" : "+r"(members_[e]));  // Or each tag would take two operations.
      gradients_.at[e] = batch_.gradients[v] - problem_.middle;
      diagonal_[e] = ValueAt(member, member);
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
      const bool can_step = !kTwoSided || shared_.rising.HasWinner();
      const Row row_i = LoadRow(i);
      // Only now has every thread read the rooms that the last step changes.
      if (threadIdx.x == 0 && steps > 0 && !idle) {
        shared_.rooms[rose.member] = rose.room;
        shared_.rooms[fell.member] = fell.room;
      }
      Row free_steps;
      const bool violated = EnterFalling(shared_.gradients[i], shared_.diagonal[i], row_i,
                                         free_steps) >= (steps < kEarlySteps ? early : late);
      *reinterpret_cast<Row*>(shared_.for_partners + first_) = free_steps;
      const bool go_on = __syncthreads_or(can_step && violated && steps < kMaxStepsPerRound);
      const int j = shared_.falling.Winner();
      const Row row_j = LoadRow(j);
      const Real best_step = kTwoSided && !go_on ? 0 : max(shared_.for_partners[j], Real{0});
      const Real free_step = relaxed && go_on ? RelaxationOf(i, j) * best_step : best_step;
      const Room room_i = shared_.rooms[i];
      const Room room_j = shared_.rooms[j];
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
      const Room room = shared_.rooms[member];
      before[e] = batch_.coefficients[start + members[e]];
      after[e] = CoefficientFromRoom(variable.lower, variable.upper, room.to_fall, room.to_rise);
      freedom[e] = FreedomOf(after[e], variable.lower, variable.upper);
      moved_count += first_ + e < size_ && after[e] != before[e];
      free_count += first_ + e < size_ && freedom[e] == kFree;
    }
    Prefix moved = BlockPrefix(moved_count, kMemberWarps);
    const Prefix free = BlockPrefix(free_count, kMemberWarps);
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

  __device__ Row LoadRow(int member) const {
    const char* values = own_kernel_ + uint64_t{row_bytes_} * static_cast<uint32_t>(member);
    __builtin_assume(__isGlobal(values));
    return *reinterpret_cast<const Row*>(values);
  }

  __device__ Real ValueAt(uint32_t row, uint32_t column) const {
    const char* value = matrix_ + (row * row_bytes_ + column * uint32_t{sizeof(Real)});
    __builtin_assume(__isGlobal(value));
    return *reinterpret_cast<const Real*>(value);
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

  // One instruction turns such bits into predicates, but not the lowest bit.
  static __device__ uint32_t BitAt(int e) { return 2u << e; }

  // For another thread's member, the bit falls off the word or is one that nothing reads.
  __device__ uint32_t OwnBit(int member) const {
    return __funnelshift_lc(0, BitAt(0), member - first_);
  }

  __device__ void NoteRoom(int member, Room room) {
    const uint32_t bit = OwnBit(member);
    can_rise_ = room.to_rise > 0 ? can_rise_ | bit : can_rise_ & ~bit;
    can_fall_ = room.to_fall > 0 ? can_fall_ | bit : can_fall_ & ~bit;
  }

  // A member's gradient after a step, given its kernel values with the rising and the falling one.
  static __device__ __forceinline__ Real AfterStep(Real gradient, Real length, Real to_i,
                                                   Real to_j) {
    return fma(length, to_i - to_j, gradient);
  }

  __device__ __forceinline__ void UpdateGradients(Real length, const Row& row_i, const Row& row_j) {
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      gradients_.at[e] = AfterStep(gradients_.at[e], length, row_i.at[e], row_j.at[e]);
    }
  }

  // Enters the member with the lowest gradient among `members`. Publishes the gradients on the way.
  __device__ __forceinline__ void EnterRising(uint32_t members) {
    float lowest = INFINITY;
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      if (members & BitAt(e)) lowest = fminf(lowest, Tag(gradients_.at[e], members_[e]));
    }
    *reinterpret_cast<Row*>(shared_.gradients + first_) = gradients_;
    shared_.rising.Enter(__int_as_float(__float_as_int(lowest) ^ INT32_MIN));
  }

  __device__ __forceinline__ int FindRising() {
    EnterRising(InTurn(can_rise_));
    __syncthreads();
    return shared_.rising.Winner();
  }

  // Enters the partner that would lower the objective most, given the rising member's gradient, its
  // own kernel value and its row. Returns this thread's steepest slope.
  __device__ __forceinline__ Real EnterFalling(Real lowest, Real own, const Row& row,
                                               Row& free_steps) {
    float best = -INFINITY;
    Real steepest = -1;
#pragma unroll
    for (int e = 0; e < kOwn; ++e) {
      const Real slope = gradients_.at[e] - lowest;
      const Real curvature = fma(Real{-2}, row.at[e], own + diagonal_[e]);
      free_steps.at[e] = Divide(slope, UsableCurvature(curvature));
      // The tag is positive only if the slope is.
      const float tag = Tag(abs(slope) * free_steps.at[e], members_[e]);
      const bool candidate = InTurn(can_fall_) & BitAt(e);
      best = fmaxf(best, candidate ? tag : -INFINITY);
      steepest = max(steepest, candidate ? slope : -1);
    }
    shared_.falling.Enter(best);
    return steepest;
  }

  __device__ __forceinline__ int MinimizeLookingAhead() {
    Real least_slope = problem_.inner_tolerance.early;
    const int i = FindRising();
    if (!shared_.rising.HasWinner()) return 0;
    Row row_i = LoadRow(i);
    Real lowest = shared_.gradients[i];
    Real own = shared_.diagonal[i];
    uint32_t bit_i = OwnBit(i);
    __syncthreads();  // Every warp has now read what the first step overwrites.
    int steps = 0;
    while (true) {
      Row unused;
      *reinterpret_cast<Row*>(shared_.for_partners + first_) = row_i;
      const Real steepest = EnterFalling(lowest, own, row_i, unused);
      EnterRising(can_rise_ & ~bit_i);
      const bool go_on = __syncthreads_or(steepest >= least_slope);
      const int j = shared_.falling.Winner();
      const Row row_j = LoadRow(j);
      int next = shared_.rising.HasWinner() ? shared_.rising.Winner() : j;
      asm("" : "+r"(next));  // Or its row would wait for row j, in case it is the same.
      const Row row_next = LoadRow(next);
      const Real next_to_j = ValueAt(j, next);
      const Real next_to_i = shared_.for_partners[next];
      const Real next_gradient = shared_.gradients[next];
      own = shared_.diagonal[next];
      const uint32_t bit_j = OwnBit(j);
      if (go_on) {
        can_rise_ |= bit_j;
        can_fall_ |= bit_i;
        ++steps;
      }
      __syncthreads();  // The plan is ready, and every warp has read the rest of the state.
      const StepPlan plan = shared_.plan;
      least_slope = plan.least_slope;
      if (least_slope < 0) return steps;
      can_rise_ &= ~bit_i | plan.can_rise;
      can_fall_ &= ~bit_j | plan.can_fall;
      UpdateGradients(plan.length, row_i, row_j);
      lowest = AfterStep(next_gradient, plan.length, next_to_i, next_to_j);
      row_i = row_next;
      bit_i = OwnBit(next);
    }
  }

  const DeviceBatch& batch_;
  DeviceProblem& problem_;
  SetState<Real>& shared_;
  const int size_;
  const int first_;  // Of this thread's members.
  const uint32_t row_bytes_;
  const char* matrix_;
  const char* own_kernel_;
  Row gradients_;
  Real diagonal_[kOwn];
  int members_[kOwn];
  // A bit for each of this thread's members.
  uint32_t can_rise_ = 0;
  uint32_t can_fall_ = 0;
  uint32_t turn_ = 0;  // This says whether it is their side's turn.
};

// Each half of a divided L2 cache keeps its own copy of what its multiprocessors read, and a read
// from the other half is slower. So blocks that would be idle read a lone problem's matrix, several
// of them each share, which brings nearly all of it to the half that its solver uses.
template <typename Real>
__device__ void ReadAhead(const DeviceBatch& batch, volatile Real& sink) {
  constexpr int kSectorBytes = 32;
  const int index = batch.active[0];
  const char* matrix = MatrixOf<Real>(batch, index);
  const int sectors =
      batch.problems[index].set_size * batch.set_pitch * sizeof(Real) / kSectorBytes;
  const int shares = (gridDim.x - 1) / kReadersPerShare;
  const int share = (blockIdx.x - 1) / kReadersPerShare;
  const int end = sectors * (share + 1) / shares;
  Real sum = 0;
#pragma unroll 16
  for (int at = sectors * share / shares + threadIdx.x; at < end; at += blockDim.x) {
    sum += __ldcg(reinterpret_cast<const Real*>(matrix + at * kSectorBytes));
  }
  sink = sum;  // Or the loads would be left out. A prefetch does not have their effect.
}

template <typename Real, bool kTwoSided>
__global__ void __launch_bounds__(kThreads<Real, kTwoSided>, 2)
    SolveKernel(const __grid_constant__ DeviceBatch batch) {
  AwaitPreviousKernel();
  __shared__ SetState<Real> shared;
  if (blockIdx.x >= batch.active_count) return ReadAhead<Real>(batch, shared.diagonal[threadIdx.x]);
  const int index = batch.active[blockIdx.x];
  if (batch.problems[index].set_size == 0) {
    if (threadIdx.x == 0) batch.updates[index].term_count = 0;
    return;
  }
  if constexpr (kMayLookAhead<Real, kTwoSided>) {
    if (FromLane(Warp(), 0) == kMemberWarps) {
      if (batch.problems[index].spec.plain_steps == 0) PlanSteps(batch.problems[index], shared);
      return;
    }
  }
  SetSolver<Real, kTwoSided> solver(batch, index, shared);
  solver.Load();
  const int steps = solver.Minimize();
  solver.Store(steps, batch.updates[index]);
}

template <typename Real, bool kTwoSided>
void Launch(const Launcher& launcher, const DeviceBatch& batch) {
  const int processors = launcher.processors;
  const bool reads_ahead =
      launcher.is_alone && batch.active_count == 1 && processors >= kManyProcessors;
  const int readers = reads_ahead ? (processors - 1) / kReadersPerShare * kReadersPerShare : 0;
  LaunchEarly(SolveKernel<Real, kTwoSided>, batch.active_count + readers, kThreads<Real, kTwoSided>,
              0, launcher, batch);
}

}  // namespace

void SolveSets(const Launcher& launcher, const DeviceRows& rows, const DeviceBatch& batch) {
  if (UsesFloats(rows.layout)) {
    (batch.two_sided ? Launch<float, true> : Launch<float, false>)(launcher, batch);
  } else {
    (batch.two_sided ? Launch<double, true> : Launch<double, false>)(launcher, batch);
  }
}

}  // namespace ballast::kernels::cuda::svm
