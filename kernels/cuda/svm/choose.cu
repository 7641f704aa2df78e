// Starts problems, aligns their sides and chooses their working sets. Thread t of a block stands
// for bucket t; a layer is one variable of every bucket.

#include <cmath>

#include "base/arithmetic.h"
#include "kernels/cuda/svm/block.cuh"
#include "kernels/cuda/svm/early_start.cuh"
#include "kernels/cuda/svm/launch.h"
#include "kernels/svm/round.h"

namespace ballast::kernels::cuda::svm {
namespace {

constexpr int kLayersPerBlock = 4;
constexpr int kNobody = -1;

__global__ void __launch_bounds__(kSetCapacity)
    StartKernel(const DeviceBatch batch, const DualProblem* specs, bool from_zero) {
  const DualProblem spec = specs[blockIdx.y];
  if (const int v = blockIdx.x * kSetCapacity + threadIdx.x; v < spec.size) {
    const DualVariable variable = batch.variables[spec.start + v];
    batch.rows[spec.start + v] = variable.row;
    if (from_zero) {
      batch.coefficients[spec.start + v] = 0;
      batch.gradients[spec.start + v] = variable.linear;
    }
    batch.eligible[spec.start + v] =
        FreedomOf(batch.coefficients[spec.start + v], variable.lower, variable.upper);
  }
  if (blockIdx.x != 0) return;
  DeviceProblem& problem = batch.problems[blockIdx.y];
  for (auto& candidates : problem.candidates) candidates[threadIdx.x] = 0;
  for (auto& samples : problem.samples) samples[threadIdx.x] = 0;
  if (threadIdx.x != 0) return;
  problem.spec = spec;
  problem.steps = 0;
  problem.shift = 0;
  problem.middle = 0;
  problem.kept = 0;
  batch.updates[blockIdx.y] = {.kernel = spec.kernel,
                               .targets = batch.rows + spec.start,
                               .sums = batch.gradients + spec.start,
                               .terms = problem.moved_rows,
                               .weights = problem.moves,
                               .target_count = spec.size,
                               .term_count = 0};
}

// The middle of the gap among `count` variables. Every thread of the block calls it.
__device__ double MiddleOf(const double* gradients, const uint8_t* eligible, int32_t count) {
  __shared__ double warp_scores[2][kWarp];
  Extremes own;
#pragma unroll 8
  for (int v = threadIdx.x; v < count; v += kSetCapacity) {
    own.Add(eligible[v] == 0 ? kFree : eligible[v], gradients[v]);
  }
  const double scores[2] = {MaxOfLanes(-own.lowest), MaxOfLanes(own.highest)};
  __syncthreads();
  if (Lane() < 2) warp_scores[Lane()][Warp()] = Lane() == 0 ? scores[0] : scores[1];
  __syncthreads();
  return Extremes{-MaxOfLanes(warp_scores[0][Lane()]), MaxOfLanes(warp_scores[1][Lane()])}.middle();
}

__global__ void __launch_bounds__(kSetCapacity) AlignKernel(const DeviceBatch batch) {
  AwaitPreviousKernel();
  DeviceProblem& problem = batch.problems[batch.active[blockIdx.x]];
  const DualProblem spec = problem.spec;
  const int64_t second = spec.start + spec.split;
  const int32_t count = spec.size - spec.split;
  const double first_middle =
      MiddleOf(batch.gradients + spec.start, batch.eligible + spec.start, spec.split);
  const double shift =
      first_middle - MiddleOf(batch.gradients + second, batch.eligible + second, count);
#pragma unroll 8
  for (int v = threadIdx.x; v < count; v += kSetCapacity) batch.gradients[second + v] += shift;
  if (threadIdx.x == 0) problem.shift += shift;
}

// A candidate's key orders as its score does, but for its last few bits, which hold its layer.
__device__ uint64_t LayerBits(int32_t size) {
  return (1u << (32 - __clz(size / kSetCapacity))) - 1;
}

__device__ uint64_t KeyOf(double score, int layer, uint64_t layer_bits) {
  const int64_t bits = __double_as_longlong(score);
  return ((bits ^ (bits >> 63 | INT64_MIN)) & ~layer_bits) | layer;
}

// Takes the key out of `slot`, and returns its variable.
__device__ int TakeCandidate(uint64_t& slot, int32_t size) {
  const uint64_t key = slot;
  slot = 0;
  const int v = (key & LayerBits(size)) * kSetCapacity + threadIdx.x;
  return key == 0 ? kNobody : v;
}

// A maximum is the same in any order, so this does not make runs differ.
__device__ void Offer(uint64_t& slot, uint64_t key) {
  if (key != 0) atomicMax(reinterpret_cast<unsigned long long*>(&slot), key);
}

// Way 0 is to rise and way 1 to fall. The higher its score, the better a variable is to move so.
__device__ double Score(double gradient, int way) { return way == 0 ? -gradient : gradient; }

__device__ int SamplesOf(const DeviceProblem& problem) {
  return problem.spec.size > kSetCapacity ? SampleQuota(kSetCapacity, problem.kept) : 0;
}

__global__ void __launch_bounds__(kSetCapacity) FindCandidatesKernel(const DeviceBatch batch) {
  AwaitPreviousKernel();
  DeviceProblem& problem = batch.problems[batch.active[blockIdx.y]];
  const DualProblem& spec = problem.spec;
  const uint64_t layer_bits = LayerBits(spec.size);
  const bool sampling = SamplesOf(problem) > 0;
  uint64_t candidates[2] = {};
  uint64_t samples[2] = {};
#pragma unroll
  for (int i = 0; i < kLayersPerBlock; ++i) {
    const int layer = blockIdx.x * kLayersPerBlock + i;
    const int v = layer * kSetCapacity + threadIdx.x;
    const uint8_t eligible = v < spec.size ? batch.eligible[spec.start + v] : 0;
    const double gradient = v < spec.size ? batch.gradients[spec.start + v] : 0;
    const uint64_t draw = uint64_t{Draw(v, problem.steps)} << 32 | layer;
#pragma unroll
    for (int way = 0; way < 2; ++way) {
      if ((eligible & (way == 0 ? kCanRise : kCanFall)) == 0) continue;
      candidates[way] = max(candidates[way], KeyOf(Score(gradient, way), layer, layer_bits));
      if (Score(gradient - problem.middle, way) > 0) samples[way] = max(samples[way], draw);
    }
  }
  for (int way = 0; way < 2; ++way) {
    Offer(problem.candidates[way][threadIdx.x], candidates[way]);
    if (sampling) Offer(problem.samples[way][threadIdx.x], samples[way]);
  }
}

// Returns whether this thread's candidate is among the `quota` that are least `behind` the best.
// Bisects over ranks that the thread's number makes distinct.
__device__ bool IsAmongBest(bool is_candidate, float behind, int quota) {
  const uint32_t rank = is_candidate
                            ? (__float_as_uint(fabsf(behind)) & ~(kSetCapacity - 1u)) | threadIdx.x
                            : UINT32_MAX;
  if (__syncthreads_count(is_candidate) <= quota) return is_candidate;
  uint32_t limit = 0;
  for (uint32_t bit = 1u << 30; bit != 0; bit /= 2) {
    const int count = __syncthreads_count(rank < (limit | bit));
    if (count <= quota) limit |= bit;
    if (count == quota) break;
  }
  return rank < limit;
}

// Adds members to a set, which every thread of the block helps with.
struct SetBuilder {
  // Adds up to `quota` of the threads' variables, from a place that `turn` picks.
  __device__ bool Add(int v, int quota = kSetCapacity, uint32_t turn = 0) {
    const Prefix offered = BlockPrefix(v != kNobody);
    const int place = v == kNobody ? quota : (offered.before + turn / 2) % offered.total;
    if (place < quota) set[size + place] = v;
    size += min(offered.total, quota);
    return place < quota;
  }

  int32_t* set;
  int size;
};

__global__ void __launch_bounds__(kSetCapacity)
    ChooseKernel(const DeviceBatch batch, double tolerance, DualState* found) {
  AwaitPreviousKernel();
  __shared__ double warp_bests[2][kWarp];
  __shared__ int32_t members[kSetCapacity];
  DeviceProblem& problem = batch.problems[batch.active[blockIdx.x]];
  const DualProblem spec = problem.spec;
  const int64_t steps = problem.steps;
  const int quota = SamplesOf(problem);
  SetBuilder set = {members, problem.kept};
  const int kept = members[threadIdx.x] =
      threadIdx.x < set.size ? problem.set[threadIdx.x] : kNobody;

  int candidates[2];
  int samples[2];
  double scores[2];
#pragma unroll
  for (int way = 0; way < 2; ++way) {
    candidates[way] = TakeCandidate(problem.candidates[way][threadIdx.x], spec.size);
    samples[way] = TakeCandidate(problem.samples[way][threadIdx.x], spec.size);
  }
#pragma unroll
  for (int way = 0; way < 2; ++way) {
    const auto score = [&](int v) {
      return v == kNobody ? -INFINITY : Score(__ldg(batch.gradients + spec.start + v), way);
    };
    scores[way] = score(candidates[way]);
    const double best = MaxOfLanes(max(scores[way], score(kept)));
    if (Lane() == 0) warp_bests[way][Warp()] = best;
  }
  __syncthreads();
  const double bests[2] = {MaxOfLanes(warp_bests[0][Lane()]), MaxOfLanes(warp_bests[1][Lane()])};
  const double gap = bests[0] + bests[1];
  if (threadIdx.x == 0) found[blockIdx.x] = {.gap = gap, .steps = steps, .shift = problem.shift};

  const auto withdraw = [&](int v) {
    for (int& candidate : candidates) candidate = candidate == v ? kNobody : candidate;
  };
#pragma unroll
  for (int way = 0; way < 2; ++way) {
    if (quota > 0 && set.Add(samples[way], quota, Draw(way, steps))) withdraw(samples[way]);
  }
#pragma unroll
  for (int way = 0; way < 2; ++way) {
    const int room = kSetCapacity - set.size;
    const bool chosen = IsAmongBest(candidates[way] != kNobody, bests[way] - scores[way],
                                    way == 0 && spec.size > kSetCapacity ? room / 2 : room);
    if (set.Add(chosen ? candidates[way] : kNobody)) withdraw(candidates[way]);
  }
  __syncthreads();
  if (threadIdx.x < set.size) {
    problem.set[threadIdx.x] = members[threadIdx.x];
    problem.set_rows[threadIdx.x] = batch.rows[spec.start + members[threadIdx.x]];
  }
  if (threadIdx.x != 0) return;
  problem.set_size = gap >= tolerance ? set.size : 0;
  problem.middle = (bests[1] - bests[0]) / 2;
  problem.inner_tolerance = InnerTolerance::For(gap, tolerance);
}

}  // namespace

void StartProblems(cudaStream_t stream, const DeviceBatch& batch, const DualProblem* specs,
                   int count, bool from_zero) {
  const dim3 grid(CeilDiv(batch.largest_problem, kSetCapacity), count);
  StartKernel<<<grid, kSetCapacity, 0, stream>>>(batch, specs, from_zero);
}

void ChooseSets(const Launcher& launcher, const DeviceBatch& batch, double tolerance,
                DualState* found) {
  const dim3 grid(CeilDiv(batch.largest_problem, kLayersPerBlock * kSetCapacity),
                  batch.active_count);
  if (batch.two_sided)
    LaunchEarly(AlignKernel, batch.active_count, kSetCapacity, 0, launcher, batch);
  LaunchEarly(FindCandidatesKernel, grid, kSetCapacity, 0, launcher, batch);
  LaunchEarly(ChooseKernel, batch.active_count, kSetCapacity, 0, launcher, batch, tolerance, found);
}

}  // namespace ballast::kernels::cuda::svm
