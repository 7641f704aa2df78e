// The tensor-core filter for any GPU and any width, on mma.
//
// Fragments come through the L1 cache, which a block's warps share. With short rows, a warp keeps
// 64 queries in registers and scores them against 16 references at a time, so that it needs few
// registers and other warps can cover its waits. With long rows, it scores 32 queries against a
// whole tile, a panel at a time. A lane takes 8 adjacent columns of a panel in one load. That
// permutes the columns, but alike in both operands.

#include <array>

#include "kernels/cuda/neighbors/filter.cuh"

namespace ballast::kernels::cuda {
namespace {

constexpr int kWarps = 8;
constexpr int kStrips = 2;
constexpr int kBlockRows = kWarps * kStrips * kStripRows;

// Adds a 16 x 16 by 16 x 8 product to four scores. `top` and `bottom` are rows 8 apart.
__device__ __forceinline__ void MultiplyAdd(float* scores, uint2 top, uint2 bottom, uint2 b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(scores[0]), "+f"(scores[1]), "+f"(scores[2]), "+f"(scores[3])
      : "r"(top.x), "r"(bottom.x), "r"(top.y), "r"(bottom.y), "r"(b.x), "r"(b.y));
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, "
      "{%0,%1,%2,%3};\n"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(scores[0]), "+f"(scores[1]), "+f"(scores[2]), "+f"(scores[3])
      : "r"(top.x), "r"(bottom.x), "r"(top.y), "r"(bottom.y), "r"(b.x), "r"(b.y));
#endif
}

// `a` and `b` point at this lane's first vector of the panel.
__device__ __forceinline__ void ScorePanel(const uint4* a, const uint4* b,
                                           Strip (&scores)[kStrips]) {
  uint4 rows[2 * kStrips];
#pragma unroll
  for (int i = 0; i < 2 * kStrips; ++i) rows[i] = __ldg(a + 8 * i);
#pragma unroll
  for (int j = 0; j < kTileRows / 8; ++j) {
    const uint4 columns = __ldg(b + 8 * j);
#pragma unroll
    for (int strip = 0; strip < kStrips; ++strip) {
      const uint4 top = rows[2 * strip];
      const uint4 bottom = rows[2 * strip + 1];
      float* out = &scores[strip][4 * j];
      MultiplyAdd(out, {top.x, top.y}, {bottom.x, bottom.y}, {columns.x, columns.y});
      MultiplyAdd(out, {top.z, top.w}, {bottom.z, bottom.w}, {columns.z, columns.w});
    }
  }
}

__global__ void __launch_bounds__(kWarps* kWarpSize, 1)
    LongRowFilter(const __grid_constant__ FilterTask task) {
  __shared__ CandidateQueue::Queue queues[kWarps];
  const int warp = threadIdx.x / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  const int first_query = blockIdx.x * kBlockRows + warp * kStrips * kStripRows;
  if (first_query >= task.search.queries.size) return;
  const int64_t tile_vectors = int64_t{task.panels} * kPanelVectors;
  const int lane_offset = lane % 4 * kTileRows + lane / 4;
  const uint4* queries =
      task.queries + first_query / kTileRows * tile_vectors + first_query % kTileRows + lane_offset;

  CandidateQueue candidates(task, queues[warp]);
  TileSequence(task, first_query / kGroupRows).ForEachTile([&](int tile) {
    const uint4* references = task.references + tile * tile_vectors + lane_offset;
    Strip scores[kStrips] = {};
#pragma unroll 1
    for (int at = 0; at < tile_vectors; at += kPanelVectors) {
      ScorePanel(queries + at, references + at, scores);
    }
    if (!CandidateQueue::AreAmong(scores[0]) && !CandidateQueue::AreAmong(scores[1])) return;
    const uint64_t found[kStrips] = {CandidateQueue::Find(scores[0]),
                                     CandidateQueue::Find(scores[1])};
#pragma unroll 1
    for (int strip = 0; strip < kStrips; ++strip) {
      candidates.Add(strip == 0 ? found[0] : found[1], first_query + strip * kStripRows,
                     tile * kTileRows);
    }
  });
  candidates.Flush();
}

constexpr int kHeldStrips = 4;
constexpr int kRunRows = 16;
static_assert(kWarps * kHeldStrips * kStripRows == kGroupRows);

template <int kPanels>
__global__ void __launch_bounds__(kWarps* kWarpSize, kPanels == 1 ? 2 : 1)
    ShortRowFilter(const __grid_constant__ FilterTask task) {
  constexpr int64_t kTileVectors = kPanels * kPanelVectors;
  constexpr int kRunParts = kRunRows / 8;
  __shared__ CandidateQueue::Queue queues[kWarps];
  const int warp = threadIdx.x / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  const int first_query = blockIdx.x * kGroupRows + warp * kHeldStrips * kStripRows;
  const TileSequence sequence(task, blockIdx.x);
  if (first_query >= task.search.queries.size || sequence.empty()) return;
  const int lane_offset = lane % 4 * kTileRows + lane / 4;
  const uint4* queries =
      task.queries + first_query / kTileRows * kTileVectors + first_query % kTileRows + lane_offset;
  uint4 rows[kPanels][2 * kHeldStrips];
#pragma unroll
  for (int i = 0; i < kPanels * 2 * kHeldStrips; ++i) {
    const int panel = i / (2 * kHeldStrips);
    const int eighth = i % (2 * kHeldStrips);
    rows[panel][eighth] = __ldg(queries + panel * kPanelVectors + 8 * eighth);
  }

  CandidateQueue candidates(task, queues[warp]);
  sequence.ForEachTile([&](int tile) {
    const uint4* references = task.references + tile * kTileVectors + lane_offset;
    const auto load = [&](int first, uint4(&run)[kPanels][kRunParts]) {
#pragma unroll
      for (int i = 0; i < kPanels * kRunParts; ++i) {
        run[i / kRunParts][i % kRunParts] =
            __ldg(references + i / kRunParts * kPanelVectors + first + 8 * (i % kRunParts));
      }
    };
    uint4 run[kPanels][kRunParts];
    load(0, run);
#pragma unroll 1
    for (int first = 0; first < kTileRows; first += kRunRows) {
      float scores[kHeldStrips * kRunParts * 4] = {};
#pragma unroll
      for (int i = 0; i < kPanels * kHeldStrips * kRunParts; ++i) {
        const int panel = i / (kHeldStrips * kRunParts);
        const int part = i % (kHeldStrips * kRunParts);
        const uint4 top = rows[panel][part / kRunParts * 2];
        const uint4 bottom = rows[panel][part / kRunParts * 2 + 1];
        const uint4 columns = run[panel][part % kRunParts];
        float* out = &scores[4 * part];
        MultiplyAdd(out, {top.x, top.y}, {bottom.x, bottom.y}, {columns.x, columns.y});
        MultiplyAdd(out, {top.z, top.w}, {bottom.z, bottom.w}, {columns.z, columns.w});
      }
      load((first + kRunRows) % kTileRows, run);
      if (CandidateQueue::AreAmong(scores)) {
        candidates.Add<kRunRows>(CandidateQueue::Find(scores), first_query,
                                 tile * kTileRows + first);
      }
    }
  });
  candidates.Flush();
}

}  // namespace

void LaunchPortableFilter(cudaStream_t stream, const FilterTask& task) {
  constexpr std::array kShortRowFilters = {ShortRowFilter<1>, ShortRowFilter<2>, ShortRowFilter<3>};
  if (task.panels <= kShortRowFilters.size()) {
    kShortRowFilters[task.panels - 1]<<<FilterGrid(task, 1), kWarps * kWarpSize, 0, stream>>>(task);
  } else {
    const dim3 grid = FilterGrid(task, kGroupRows / kBlockRows);
    LongRowFilter<<<grid, kWarps * kWarpSize, 0, stream>>>(task);
  }
}

}  // namespace ballast::kernels::cuda
