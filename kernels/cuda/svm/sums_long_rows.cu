// Sums of kernel values over long rows of halves, on any GPU with enough shared memory.
//
// With long rows, the products outweigh all else, and a warp that took its operands straight from
// the cache would wait for them. Here a block of 2 x 4 warps takes 128 targets against 256 terms,
// or against 128 if the rows have low parts. The rows pass through a ring of slots in shared
// memory, a chunk at a time, by asynchronous copies. A slot holds four 16-byte vectors of each row
// and part, so that a warp's loads from it are consecutive.
//
// The kernel values are those of half_tile.cuh. A warp takes every fourth tile of terms in either
// layout, so whole rows give the same bits in both.

#include <cuda_pipeline_primitives.h>

#include "base/arithmetic.h"
#include "kernels/cuda/svm/early_start.cuh"
#include "kernels/cuda/svm/half_tile.cuh"

namespace ballast::kernels::cuda::svm {
namespace {

constexpr int64_t kLeastColumns = 256;
constexpr int kLeftWarps = 2;
constexpr int kRightWarps = 4;
constexpr int kThreads = kLeftWarps * kRightWarps * kWarp;
constexpr int kLeftTiles = 2;  // Of each warp.
constexpr int kBlockTargets = kLeftWarps * kLeftTiles * kTile;
constexpr int kStrips = kRight / 2;
constexpr int kVectors = 4;  // In one part of a chunk.
constexpr int kRowsPerCopy = kThreads / kVectors;
constexpr int kSlots = 3;

template <Layout kLayout>
struct Shape {
  static constexpr int kParts = kLayout == Layout::kWholeHalves ? 1 : 2;
  static constexpr int kRightTiles = 2 / kParts;  // Of each warp.
  static constexpr int kBlockTerms = kRightWarps * kRightTiles * kTile;
  static constexpr int kRows = kBlockTargets + kBlockTerms;  // The targets come first.
  static constexpr int kCopies = kRows / kRowsPerCopy;
  using Slot = uint4[kParts][kRows * kVectors];
};

// Adds the products of a block's rows, whose vectors this thread copies from `sources`.
template <Layout kLayout, typename Sums>
__device__ __forceinline__ void AddProducts(const uint4* const (&sources)[Shape<kLayout>::kCopies],
                                            int chunks, int terms, uint4* memory, Sums& sums) {
  using S = Shape<kLayout>;
  auto* slots = reinterpret_cast<typename S::Slot*>(memory);
  const auto copy = [&](int chunk) {
#pragma unroll
    for (int i = 0; i < S::kParts * S::kCopies; ++i) {
      if (chunk >= chunks) break;
      const int part = i / S::kCopies;
      __pipeline_memcpy_async(&slots[chunk % kSlots][part][i % S::kCopies * kThreads + threadIdx.x],
                              sources[i % S::kCopies] + (2 * chunk + part) * kVectors,
                              sizeof(uint4));
    }
    __pipeline_commit();
  };
  for (int chunk = 0; chunk < kSlots - 1; ++chunk) copy(chunk);
#pragma unroll 1
  for (int chunk = 0; chunk < chunks; ++chunk) {
    __pipeline_wait_prior(kSlots - 2);
    __syncthreads();
    copy(chunk + kSlots - 1);
    const typename S::Slot& slot = slots[chunk % kSlots];
    const auto load = [&](int part, int row) { return slot[part][row * kVectors + Lane()]; };
    typename HalfTile<kLayout>::LeftChunk left[kLeftTiles];
#pragma unroll
    for (int i = 0; i < kLeftTiles * kLeft; ++i) {
      const int row = Warp() % kLeftWarps * kLeftTiles * kTile + 8 * i;
      left[i / kLeft].high[i % kLeft] = load(0, row);
      left[i / kLeft].low[i % kLeft] = load(S::kParts - 1, row);
    }
#pragma unroll
    for (int r = 0; r < S::kRightTiles; ++r) {
      const int first = (r * kRightWarps + Warp() / kLeftWarps) * kTile;
      if (first >= terms) break;
#pragma unroll
      for (int strip = 0; strip < kStrips; ++strip) {
        const uint4 high = load(0, kBlockTargets + first + 8 * strip);
        const uint4 low = load(S::kParts - 1, kBlockTargets + first + 8 * strip);
#pragma unroll
        for (int l = 0; l < kLeftTiles; ++l) {
          HalfTile<kLayout>::template Add<kChunk>(left[l], high, low, sums[r][l][strip]);
        }
      }
    }
  }
  __syncthreads();
}

template <Layout kLayout>
__global__ void __launch_bounds__(kThreads, 1)
    LongRowSumKernel(const __grid_constant__ DeviceRows rows, const SumTasks tasks) {
  AwaitPreviousKernel();
  using S = Shape<kLayout>;
  using Tile = HalfTile<kLayout>;
  extern __shared__ uint4 memory[];
  const SumTask& task = tasks[blockIdx.y];
  const int first = blockIdx.x * kBlockTargets;
  const int count = task.term_count;
  if (first >= task.target_count || count == 0) return;
  // The last target and the last term stand in for any beyond them.
  const auto target = [&](int i) { return task.targets[min(first + i, task.target_count - 1)]; };
  const auto term = [&](int i) { return task.terms[min(i, count - 1)]; };
  const int own_targets = Warp() % kLeftWarps * kLeftTiles * kTile;
  const auto left_tile = [&](int l) {
    return Tile(rows, task.kernel, target(own_targets + l * kTile + Lane()));
  };

  double totals[kLeftTiles][kLeft] = {};
  for (int start = 0; start < count; start += S::kBlockTerms) {
    const auto own_term = [&](int r) {
      return start + (r * kRightWarps + Warp() / kLeftWarps) * kTile + Lane();
    };
    const uint4* sources[S::kCopies];
#pragma unroll
    for (int i = 0; i < S::kCopies; ++i) {
      const int place = i * kRowsPerCopy + threadIdx.x / kVectors;
      const int32_t row =
          i * kRowsPerCopy < kBlockTargets ? target(place) : term(start + place - kBlockTargets);
      sources[i] =
          static_cast<const uint4*>(rows.values) + row * (rows.pitch / 4) + threadIdx.x % kVectors;
    }
    typename Tile::Sums sums[S::kRightTiles][kLeftTiles][kStrips];
#pragma unroll
    for (int i = 0; i < S::kRightTiles * kLeftTiles; ++i) {
      const Tile tile = left_tile(i % kLeftTiles);
      const float2 norm = __ldg(rows.half_norms + term(own_term(i / kLeftTiles)));
#pragma unroll
      for (int s = 0; s < kStrips; ++s)
        sums[i / kLeftTiles][i % kLeftTiles][s] = tile.Start(s, norm);
    }
    AddProducts<kLayout>(sources, rows.pitch / kChunk, count - start, memory, sums);
#pragma unroll
    for (int i = 0; i < S::kRightTiles * kLeftTiles; ++i) {
      const int r = i / kLeftTiles;
      const int l = i % kLeftTiles;
      if (own_term(r) - Lane() >= count) break;
      const Tile tile = left_tile(l);
      TileProducts<float> products(
          own_term(r) < count ? static_cast<const float*>(task.weights)[own_term(r)] : 0);
#pragma unroll
      for (int s = 0; s < kStrips; ++s) {
        tile.Finish(s, sums[r][l][s],
                    [&](int j, const Strip<float>& values) { products.Add(j, values); });
      }
      products.AddTo(totals[l]);
    }
  }

  auto* parts = reinterpret_cast<double (*)[kBlockTargets]>(memory);
#pragma unroll
  for (int i = 0; i < kLeftTiles * kLeft; ++i) {
    const double sum = SumOfLanes<4>(totals[i / kLeft][i % kLeft]);
    if (Lane() % 4 == 0) parts[Warp() / kLeftWarps][own_targets + LeftInTile(i)] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= kBlockTargets || first + threadIdx.x >= task.target_count) return;
  double sum = 0;
  for (int part = 0; part < kRightWarps; ++part) sum += parts[part][threadIdx.x];
  task.sums[first + threadIdx.x] += sum;
}

template <Layout kLayout>
void Launch(const Launcher& launcher, const DeviceRows& rows, const SumTasks& tasks) {
  constexpr int kBytes = kSlots * sizeof(typename Shape<kLayout>::Slot);
  const auto kernel = LongRowSumKernel<kLayout>;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes);
  const dim3 grid(CeilDiv(tasks.most_targets, kBlockTargets), tasks.count);
  LaunchEarly(kernel, grid, kThreads, kBytes, launcher, rows, tasks);
}

}  // namespace

bool AddSumsOfLongRows(const Launcher& launcher, const DeviceRows& rows, const SumTasks& tasks) {
  constexpr int64_t kMostBytes = kSlots * sizeof(Shape<Layout::kSplitHalves>::Slot);
  if (!UsesFloats(rows.layout) || rows.columns < kLeastColumns || rows.shared_bytes < kMostBytes) {
    return false;
  }
  (rows.layout == Layout::kWholeHalves ? Launch<Layout::kWholeHalves>
                                       : Launch<Layout::kSplitHalves>)(launcher, rows, tasks);
  return true;
}

}  // namespace ballast::kernels::cuda::svm
