// Ranks a filter's pending pairs, a pair to a thread. Ranking mostly waits on memory, so it goes
// some ten times faster here, with every warp of the GPU at it, than inside the filter.

#include "kernels/cuda/neighbors/rank.cuh"

namespace ballast::kernels::cuda {
namespace {

constexpr int kThreads = 128;
constexpr int kBlocksPerMultiprocessor = 8;
constexpr int kBlocks = 4096;

__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    RankPending(const __grid_constant__ FilterTask task) {
  const int64_t size = min(*task.pending.offered, task.pending.capacity);
  for (int64_t i = blockIdx.x * kThreads + threadIdx.x; i < size; i += gridDim.x * kThreads) {
    RankPair(task, task.pending.pairs[i]);
  }
}

}  // namespace

void LaunchRankPending(cudaStream_t stream, const FilterTask& task) {
  RankPending<<<kBlocks, kThreads, 0, stream>>>(task);
}

}  // namespace ballast::kernels::cuda
