// The tensor-core filter for any GPU and any width, on mma.
//
// A warp scores 32 queries against a tile, reading both operands' fragments through the L1 cache,
// which the block's warps share. A lane takes 8 adjacent columns of a panel in one load. That
// permutes the columns, but alike in both operands.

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
    PortableFilter(const __grid_constant__ FilterTask task) {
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
      candidates.Add(strip == 0 ? found[0] : found[1], first_query + strip * kStripRows, tile);
    }
  });
  candidates.Flush();
}

}  // namespace

void LaunchPortableFilter(cudaStream_t stream, const FilterTask& task) {
  const dim3 grid = FilterGrid(task, kGroupRows / kBlockRows);
  PortableFilter<<<grid, kWarps * kWarpSize, 0, stream>>>(task);
}

}  // namespace ballast::kernels::cuda
