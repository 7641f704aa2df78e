// Kernel values, summed as they are made or kept for a working set. A block's warps stand 2 x 4,
// for 64 left rows and 128 right rows at a time. For sums over short rows, with enough targets to
// fill the GPU anyway, they stand 8 x 1, so that each keeps its left rows for longer.

#include <cuda_fp16.h>

#include <algorithm>
#include <type_traits>

#include "base/arithmetic.h"
#include "kernels/cuda/svm/block.cuh"
#include "kernels/cuda/svm/double_tile.cuh"
#include "kernels/cuda/svm/early_start.cuh"
#include "kernels/cuda/svm/half_tile.cuh"
#include "kernels/cuda/svm/launch.h"

namespace ballast::kernels::cuda::svm {
namespace {

constexpr int kLeftWarps = 2;
constexpr int kRightWarps = 4;
constexpr int kWarps = kLeftWarps * kRightWarps;
static_assert(kWarps == kTileWarps);
constexpr int kThreads = kWarps * kWarp;
constexpr int kBlockLeft = kLeftWarps * kTile;
constexpr int kBlockRight = kRightWarps * kTile;
constexpr int64_t kManyTargets = 32000;
constexpr int64_t kShortRow = 2 * kChunk;

// The left rows of a block that sums.
constexpr int BlockTargets(const DeviceRows& rows, const SumTasks& tasks, int64_t targets) {
  const bool few = tasks.any_order && targets < kManyTargets;
  return few || rows.columns > kShortRow ? kBlockLeft : kThreads;
}

// A warp for each row, and a lane for each column of a chunk.
__global__ void SplitKernel(DeviceRows rows, int64_t begin, int64_t end, int32_t* inexact) {
  const int64_t row = begin + int64_t{blockIdx.x} * kWarps + Warp();
  if (row >= end) return;
  float* values = static_cast<float*>(rows.values) + row * rows.pitch;
  const float per_unit = 1 / rows.unit;
  float high_norm = 0;
  double rest = 0;
  bool whole = true;
  for (int64_t first = 0; first < rows.pitch; first += kChunk) {
    const float value = values[first + Lane()] * per_unit;
    const float high = rintf(value);
    const half low = __float2half(value - high);
    __syncwarp();
    half* chunk = reinterpret_cast<half*>(values + first);
    chunk[PlaceInChunk(Lane())] = __float2half(high);
    chunk[kChunk + PlaceInChunk(Lane())] = low;
    const double rounded = __half2float(low);
    whole &= rounded == 0;
    high_norm += high * high / 2;
    rest += rounded * (high + rounded / 2);
  }
  const float2 norm = {SumOfLanes(high_norm), static_cast<float>(SumOfLanes(rest))};
  whole = __all_sync(kAllLanes, whole);
  if (Lane() != 0) return;
  rows.half_norms[row] = rows.distances ? norm : float2{0, 0};
  if (!whole) *inexact = 1;
}

template <typename Tile>
__global__ void __launch_bounds__(kThreads, Tile::kBlocksPerProcessor)
    SumKernel(const __grid_constant__ DeviceRows rows, const SumTasks tasks) {
  AwaitPreviousKernel();
  using Real = typename Tile::Real;
  __shared__ double parts[kThreads];
  const SumTask& task = tasks[blockIdx.y];
  const int targets = task.target_count;
  const int count = task.term_count;
  const int block_left = BlockTargets(rows, tasks, targets);
  const int first = blockIdx.x * block_left;
  if (first >= targets || count == 0) return;

  const int left = threadIdx.x & (block_left - 1);
  const int stride = block_left == kBlockLeft ? kBlockRight : kTile;
  const Tile tile(rows, task.kernel, task.targets[min(first + left, targets - 1)]);
  const int32_t* terms = task.terms;
  const Real* weights = static_cast<const Real*>(task.weights);
  double sums[kLeft] = {};
  for (int term = threadIdx.x / block_left * kTile + Lane(); term - Lane() < count;
       term += stride) {
    TileProducts<Real> products(term < count ? __ldg(weights + term) : 0);
    tile.Compute(__ldg(terms + min(term, count - 1)),
                 [&](int j, const Strip<Real>& values) { products.Add(j, values); });
    products.AddTo(sums);
  }
#pragma unroll
  for (int i = 0; i < kLeft; ++i) {
    const double sum = SumOfLanes<4>(sums[i]);
    if (Lane() % 4 == 0) parts[Warp() * kTile + LeftInTile(i)] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= block_left || first + left >= targets) return;
  double sum = 0;
  for (int part = left; part < kThreads; part += block_left) sum += parts[part];
  atomicAdd(task.sums + first + left, sum);  // No other thread adds here, but this need not wait.
}

// Whole tiles are written, the last member standing in for those that the set lacks.
template <typename Tile>
__global__ void __launch_bounds__(kThreads, Tile::kBlocksPerProcessor)
    SetKernel(const __grid_constant__ DeviceRows rows, const DeviceBatch batch) {
  AwaitPreviousKernel();
  using Real = typename Tile::Real;
  const int index = batch.active[blockIdx.z];
  const DeviceProblem& problem = batch.problems[index];
  const int left = blockIdx.y * kBlockLeft + Warp() % kLeftWarps * kTile;
  const int right = blockIdx.x * kBlockRight + Warp() / kLeftWarps * kTile;
  const int last = problem.set_size - 1;
  if (left > last || right > last) return;

  const int64_t pitch = batch.set_pitch;
  Real* corner = static_cast<Real*>(batch.set_kernels) + (index * pitch + left) * pitch + right;
  const Tile tile(rows, problem.spec.kernel, problem.set_rows[min(left + Lane(), last)]);
  tile.Compute(problem.set_rows[min(right + Lane(), last)], [&](int j, const Strip<Real>& values) {
#pragma unroll
    for (int i = 0; i < kLeft; ++i) {
      Real* pair = corner + LeftInTile(i) * pitch + RightInTile(j);
      *reinterpret_cast<Pack<Real, 2>*>(pair) = {values[i][0], values[i][1]};
    }
  });
}

template <typename Launch>
void WithTile(Layout layout, const Launch& launch) {
  switch (layout) {
    case Layout::kNarrowHalves:
      return launch(std::type_identity<HalfTile<Layout::kNarrowHalves>>());
    case Layout::kWholeHalves:
      return launch(std::type_identity<HalfTile<Layout::kWholeHalves>>());
    case Layout::kSplitHalves:
      return launch(std::type_identity<HalfTile<Layout::kSplitHalves>>());
    case Layout::kDoubles:
      return launch(std::type_identity<DoubleTile>());
    case Layout::kSparse:
      return;  // It has no tile.
  }
}

}  // namespace

void SplitRows(cudaStream_t stream, const DeviceRows& rows, int64_t first, int64_t count,
               int32_t* inexact) {
  SplitKernel<<<CeilDiv(count, kWarps), kThreads, 0, stream>>>(rows, first, first + count, inexact);
}

void AddSums(const Launcher& launcher, const DeviceRows& rows, const SumTasks& tasks) {
  if (rows.layout == Layout::kSparse) return AddSparseSums(launcher.stream, rows, tasks);
  if (AddSumsOnHopper(launcher, rows, tasks) || AddSumsOfLongRows(launcher, rows, tasks)) return;
  const auto blocks = [&](int64_t targets) {
    return CeilDiv(targets, BlockTargets(rows, tasks, targets));
  };
  const dim3 grid(std::max(blocks(std::min<int64_t>(tasks.most_targets, kManyTargets - 1)),
                           blocks(tasks.most_targets)),
                  tasks.count);
  WithTile(rows.layout, [&](auto tile) {
    LaunchEarly(SumKernel<typename decltype(tile)::type>, grid, kThreads, 0, launcher, rows, tasks);
  });
}

void ComputeSetKernels(const Launcher& launcher, const DeviceRows& rows, const DeviceBatch& batch) {
  if (rows.layout == Layout::kSparse) return ComputeSparseSetKernels(launcher.stream, rows, batch);
  const dim3 grid(CeilDiv(batch.set_pitch, kBlockRight), CeilDiv(batch.set_pitch, kBlockLeft),
                  batch.active_count);
  WithTile(rows.layout, [&](auto tile) {
    LaunchEarly(SetKernel<typename decltype(tile)::type>, grid, kThreads, 0, launcher, rows, batch);
  });
}

}  // namespace ballast::kernels::cuda::svm
