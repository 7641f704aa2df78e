// The tensor-core filter for Hopper, on wgmma.
//
// A block keeps one group of queries in shared memory, a tile for each of four warpgroups, while
// a fifth, which lends them its registers, streams tiles of references through a ring of slots with
// bulk copies. A warpgroup waits for its product and then looks through it; the other three keep
// the tensor cores busy.

#include <array>

#include "kernels/cuda/neighbors/wgmma.cuh"

namespace ballast::kernels::cuda {
namespace {

constexpr int kScoringWarps = 4 * kGroupTiles;
constexpr int kThreads = (kScoringWarps + 4) * kWarpSize;

template <int kPanels>
struct Operands {
  static constexpr int kSlots = kPanels <= 2 ? 8 : kPanels == 3 ? 4 : 2;
  using Tile = uint4[kPanels * kPanelVectors];

  Tile queries[kGroupTiles];
  Tile references[kSlots];
};

template <int kPanels, typename Scores>
__global__ void __launch_bounds__(kThreads, 1)
    HopperFilter(const __grid_constant__ FilterTask task) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  constexpr unsigned kSlots = Operands<kPanels>::kSlots;
  constexpr int64_t kTileVectors = kPanels * kPanelVectors;
  extern __shared__ __align__(128) uint4 memory[];
  __shared__ AsyncBarrier queries_loaded, filled[kSlots], emptied[kSlots];
  __shared__ CandidateQueue::Queue queues[kScoringWarps];
  auto& operands = *reinterpret_cast<Operands<kPanels>*>(memory);

  const TileSequence sequence(task, blockIdx.x);
  if (sequence.empty()) return;
  if (threadIdx.x == 0) {
    queries_loaded.Start(1);
    for (int slot = 0; slot < kSlots; ++slot) {
      filled[slot].Start(1);
      emptied[slot].Start(kScoringWarps);
    }
  }
  __syncthreads();

  // The shuffle lets the compiler see that a warp agrees, and keep operands in uniform registers.
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  unsigned turn = 0;
  const bool is_first_lane = threadIdx.x % kWarpSize == 0;
  if (warp >= kScoringWarps) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 32;");
    if (warp > kScoringWarps || !is_first_lane) return;
    queries_loaded.ArriveWithCopy(operands.queries,
                                  task.queries + blockIdx.x * kGroupTiles * kTileVectors,
                                  sizeof operands.queries);
    sequence.ForEachTile([&](int tile) {
      const unsigned slot = turn % kSlots;
      if (turn >= kSlots) emptied[slot].Wait(turn / kSlots - 1);
      filled[slot].ArriveWithCopy(operands.references[slot], task.references + tile * kTileVectors,
                                  sizeof operands.references[slot]);
      ++turn;
    });
    return;
  }

  asm volatile("setmaxnreg.inc.sync.aligned.u32 112;");
  const int first_query = blockIdx.x * kGroupRows + warp / 4 * kTileRows + warp % 4 * kStripRows;
  const uint64_t queries = OperandAt(operands.queries[warp / 4]);
  CandidateQueue candidates(task, queues[warp]);
  queries_loaded.Wait(0);
  sequence.ForEachTile([&](int tile) {
    const unsigned slot = turn % kSlots;
    const uint64_t references = OperandAt(operands.references[slot]);
    filled[slot].Wait(turn++ / kSlots);
#pragma unroll
    for (int row = 0; row < kTileRows; row += kWarpgroupRows) {
      Scores scores;
      ScoreTile<kPanels>(queries + row, references, scores);
      if (row > 0 && is_first_lane) emptied[slot].Arrive();
      if (CandidateQueue::AreAmong(scores)) {
        candidates.Add(CandidateQueue::Find(scores), first_query + row, tile * kTileRows);
      }
    }
  });
  candidates.Flush();
#endif
}

template <int kPanels, typename Scores = Strip>
void Launch(cudaStream_t stream, const FilterTask& task) {
  constexpr int kBytes = sizeof(Operands<kPanels>);
  const auto kernel = HopperFilter<kPanels, Scores>;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes);
  kernel<<<FilterGrid(task, 1), kThreads, kBytes, stream>>>(task);
}

constexpr std::array kLaunchers = {Launch<1>, Launch<2>, Launch<3>, Launch<4>};

}  // namespace

bool HasHopperFilter(int panels) {
  cudaFuncAttributes attributes;
  // The kernel is empty, and so has no barriers, in the code for every other target.
  return panels <= kLaunchers.size() &&
         cudaFuncGetAttributes(&attributes, HopperFilter<1, Strip>) == cudaSuccess &&
         attributes.sharedSizeBytes != 0;
}

void LaunchHopperFilter(cudaStream_t stream, const FilterTask& task) {
  (task.sums == Sums::kHalf ? Launch<1, HalfStrip> : kLaunchers[task.panels - 1])(stream, task);
}

}  // namespace ballast::kernels::cuda
