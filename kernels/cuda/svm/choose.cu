// Starts problems and chooses their working sets. Thread t of a block stands for bucket t; a layer
// is one variable of every bucket.

#include <cmath>

#include "base/arithmetic.h"
#include "kernels/cuda/svm/block.cuh"
#include "kernels/cuda/svm/launch.h"
#include "kernels/svm/round.h"

namespace ballast::kernels::cuda::svm {
namespace {

constexpr int kLayersPerBlock = 4;
constexpr int kNobody = -1;

__global__ void __launch_bounds__(kSetCapacity)
    StartKernel(const DeviceBatch batch, const DualProblem* specs) {
  const DualProblem spec = specs[blockIdx.y];
  if (const int v = blockIdx.x * kSetCapacity + threadIdx.x; v < spec.size) {
    const DualVariable variable = batch.variables[spec.start + v];
    batch.rows[spec.start + v] = variable.row;
    batch.coefficients[spec.start + v] = 0;
    batch.gradients[spec.start + v] = variable.linear;
    batch.eligible[spec.start + v] = FreedomOf(0, variable.lower, variable.upper);
  }
  if (blockIdx.x != 0) return;
  Problem& problem = batch.problems[blockIdx.y];
  for (auto& nominees : problem.nominees) nominees[threadIdx.x] = 0;
  if (threadIdx.x != 0) return;
  problem.spec = spec;
  problem.steps = 0;
  problem.kept = 0;
  batch.updates[blockIdx.y] = {.kernel = spec.kernel,
                               .targets = batch.rows + spec.start,
                               .sums = batch.gradients + spec.start,
                               .terms = problem.moved_rows,
                               .weights = problem.moves,
                               .target_count = spec.size,
                               .term_count = 0};
}

// A nominee's key orders as its score does, but for its last few bits, which hold its layer.
__device__ uint64_t LayerBits(int32_t size) {
  return (1u << (32 - __clz(size / kSetCapacity))) - 1;
}

__device__ uint64_t KeyOf(double score, int layer, uint64_t layer_bits) {
  const int64_t bits = __double_as_longlong(score);
  return ((bits ^ (bits >> 63 | INT64_MIN)) & ~layer_bits) | layer;
}

// A maximum is the same in any order, so the atomics do not make runs differ.
__global__ void __launch_bounds__(kSetCapacity) NominateKernel(const DeviceBatch batch) {
  Problem& problem = batch.problems[batch.active[blockIdx.y]];
  const DualProblem& spec = problem.spec;
  const uint64_t layer_bits = LayerBits(spec.size);
  unsigned long long keys[2] = {};
#pragma unroll
  for (int i = 0; i < kLayersPerBlock; ++i) {
    const int layer = blockIdx.x * kLayersPerBlock + i;
    const int v = layer * kSetCapacity + threadIdx.x;
    const uint8_t eligible = v < spec.size ? batch.eligible[spec.start + v] : 0;
    const double gradient = v < spec.size ? batch.gradients[spec.start + v] : 0;
    if (eligible & kCanRise) keys[0] = ullmax(keys[0], KeyOf(-gradient, layer, layer_bits));
    if (eligible & kCanFall) keys[1] = ullmax(keys[1], KeyOf(gradient, layer, layer_bits));
  }
  for (int way = 0; way < 2; ++way) {
    auto* best = reinterpret_cast<unsigned long long*>(&problem.nominees[way][threadIdx.x]);
    if (keys[way] != 0) atomicMax(best, keys[way]);
  }
}

// Whether this thread's nominee is among the `quota` that are least `behind` the best. Bisects
// over ranks that the thread's number makes distinct.
__device__ bool IsAmongBest(bool nominated, float behind, int quota) {
  const uint32_t rank = nominated
                            ? (__float_as_uint(fabsf(behind)) & ~(kSetCapacity - 1u)) | threadIdx.x
                            : UINT32_MAX;
  if (__syncthreads_count(nominated) <= quota) return nominated;
  uint32_t limit = 0;
  for (uint32_t bit = 1u << 30; bit != 0; bit /= 2) {
    const int count = __syncthreads_count(rank < (limit | bit));
    if (count <= quota) limit |= bit;
    if (count == quota) break;
  }
  return rank < limit;
}

__global__ void __launch_bounds__(kSetCapacity)
    ChooseKernel(const DeviceBatch batch, double tolerance, DualState* found) {
  __shared__ double warp_bests[2][kWarp];
  Problem& problem = batch.problems[batch.active[blockIdx.x]];
  const DualProblem spec = problem.spec;
  const double* gradients = batch.gradients + spec.start;
  const int32_t* rows = batch.rows + spec.start;
  int size = problem.kept;
  const int kept = threadIdx.x < size ? problem.set[threadIdx.x] : kNobody;
  if (kept != kNobody) problem.set_rows[threadIdx.x] = rows[kept];

  // A score is the gradient to fall, and its negative to rise.
  int nominees[2];
  double scores[2];
#pragma unroll
  for (int way = 0; way < 2; ++way) {
    const uint64_t key = problem.nominees[way][threadIdx.x];
    problem.nominees[way][threadIdx.x] = 0;
    const int nominee = (key & LayerBits(spec.size)) * kSetCapacity + threadIdx.x;
    nominees[way] = key == 0 ? kNobody : nominee;
    const auto score = [&](int v) {
      return v == kNobody ? -INFINITY : (2 * way - 1) * gradients[v];
    };
    scores[way] = score(nominees[way]);
    const double best = MaxOfLanes(max(scores[way], score(kept)));
    if (Lane() == 0) warp_bests[way][Warp()] = best;
  }
  __syncthreads();
  const double bests[2] = {MaxOfLanes(warp_bests[0][Lane()]), MaxOfLanes(warp_bests[1][Lane()])};
  const double gap = bests[0] + bests[1];
  if (threadIdx.x == 0) found[blockIdx.x] = {.gap = gap, .steps = problem.steps};

#pragma unroll
  for (int way = 0; way < 2; ++way) {
    const int room = kSetCapacity - size;
    const bool chosen = IsAmongBest(nominees[way] != kNobody, bests[way] - scores[way],
                                    way == 0 && spec.size > kSetCapacity ? room / 2 : room);
    const Prefix place = BlockPrefix(chosen);
    if (chosen) {
      problem.set[size + place.before] = nominees[way];
      problem.set_rows[size + place.before] = rows[nominees[way]];
      if (nominees[1] == nominees[way]) nominees[1] = kNobody;
    }
    size += place.total;
  }
  if (threadIdx.x != 0) return;
  problem.set_size = gap >= tolerance ? size : 0;
  problem.middle = (bests[1] - bests[0]) / 2;
  problem.inner_tolerance = InnerTolerance(gap, tolerance);
}

}  // namespace

void StartProblems(cudaStream_t stream, const DeviceBatch& batch, const DualProblem* specs,
                   int count) {
  const dim3 grid(CeilDiv(batch.largest_problem, kSetCapacity), count);
  StartKernel<<<grid, kSetCapacity, 0, stream>>>(batch, specs);
}

void ChooseSets(cudaStream_t stream, const DeviceBatch& batch, double tolerance, DualState* found) {
  const dim3 grid(CeilDiv(batch.largest_problem, kLayersPerBlock * kSetCapacity),
                  batch.active_count);
  NominateKernel<<<grid, kSetCapacity, 0, stream>>>(batch);
  ChooseKernel<<<batch.active_count, kSetCapacity, 0, stream>>>(batch, tolerance, found);
}

}  // namespace ballast::kernels::cuda::svm
