// What the two tensor-core filters share: their share of the work, and what becomes of the pairs
// that they cannot reject. pack.cu says why a negative score rejects a pair.
//
// Candidates gather in a small queue of the warp's own, and move from there to the pending pairs.
// What they have no room for is ranked on the spot, so nothing is lost however many pass.

#pragma once

#include <type_traits>

#include "kernels/cuda/neighbors/rank.cuh"

namespace ballast::kernels::cuda {

// One warp's scores of 16 queries x one tile, in the layout that mma and wgmma share.
inline constexpr int kStripRows = 16;
inline constexpr int kStripScores = kStripRows * kTileRows / kWarpSize;
using Strip = float[kStripScores];
// The same in half precision, with the earlier of two scores in the low half of a word.
using HalfStrip = uint32_t[kStripScores / 2];

// 16-byte vectors in one panel of one tile.
inline constexpr int kPanelVectors = kTileRows * kPanelColumns * 2 / sizeof(uint4);

// The tiles that one thread block filters a group of queries against. blockIdx.y picks the steps.
class TileSequence {
 public:
  __device__ TileSequence(const FilterTask& task, int query_group)
      : groups_(task.search.references.groups()),
        home_(task.order != nullptr ? -1 : task.search.homes[query_group]) {
    const int first = task.steps.begin + blockIdx.y * task.steps_per_block;
    begin_ = task.order != nullptr ? max(first, query_group) : first;
    end_ = min(first + task.steps_per_block, task.steps.end);
  }

  __device__ bool empty() const { return begin_ >= end_; }

  template <typename Function>
  __device__ __forceinline__ void ForEachTile(Function function) const {
    for (int step = begin_; step < end_; ++step) {
      const int first = (home_ < 0 ? step : GroupAtStep(home_, step, groups_)) * kGroupTiles;
#pragma unroll 1
      for (int tile = first; tile < first + kGroupTiles; ++tile) function(tile);
    }
  }

 private:
  int groups_;
  int home_;
  int begin_;
  int end_;
};

inline dim3 FilterGrid(const FilterTask& task, int blocks_per_group) {
  // In a symmetric join, later groups meet only later steps.
  const int groups = task.order != nullptr ? task.steps.end : task.search.queries.groups();
  return dim3(groups * blocks_per_group,
              CeilDiv(task.steps.end - task.steps.begin, task.steps_per_block));
}

// Every lane of a warp calls each method together.
class CandidateQueue {
 public:
  static constexpr int kCapacity = 4 * kWarpSize;
  using Queue = int2[kCapacity];

  __device__ CandidateQueue(const FilterTask& task, Queue& queue) : task_(task), queue_(queue) {}

  // Returns whether any of the warp's scores is not negative. Nearly always none is, and seeing
  // that takes one operation for two words.
  template <typename Word, int kCount>
  static __device__ __forceinline__ bool AreAmong(const Word (&scores)[kCount]) {
    constexpr uint32_t kSigns = std::is_same_v<Word, float> ? 0x80000000 : 0x80008000;
    uint32_t signs[2] = {Bits(scores[0]), Bits(scores[1])};
#pragma unroll
    for (int i = 2; i < kCount; i += 2) {
      asm("lop3.b32 %0, %0, %1, %2, 0x80;"  // The AND of all three.
          : "+r"(signs[i / 2 % 2])
          : "r"(Bits(scores[i])), "r"(Bits(scores[i + 1])));
    }
    return __any_sync(kAllLanes, (signs[0] & signs[1] & kSigns) != kSigns);
  }

  // A bit for each of this lane's 32 or 64 scores that is not negative, the first score in the
  // highest.
  template <typename Word, int kCount>
  static __device__ __forceinline__ uint64_t Find(const Word (&scores)[kCount]) {
    constexpr int kPerWord = std::is_same_v<Word, float> ? 1 : 2;
    unsigned negative[2] = {~0u, ~0u};
#pragma unroll
    for (int i = 0; i < kCount * kPerWord; ++i) {
      const uint32_t sign = Bits(scores[i / kPerWord]) << 16 * (kPerWord - 1 - i % kPerWord);
      negative[i / 32] = __funnelshift_l(sign, negative[i / 32], 1);
    }
    return ~(uint64_t{negative[0]} << 32 | negative[1]);
  }

  // Queues what Find found in some strips, one after another, of `kColumns` references each. They
  // start at that packed query and that packed reference.
  template <int kColumns = kTileRows>
  __device__ __forceinline__ void Add(uint64_t found, int first_query, int first_reference) {
    constexpr unsigned kScores = kStripRows * kColumns / kWarpSize;
    const int lane = threadIdx.x % kWarpSize;
    while (const unsigned lanes = __ballot_sync(kAllLanes, found != 0)) {
      if (found != 0) {
        const unsigned i = 64 - __ffsll(found);
        queue_[size_ + __popc(lanes & ((1u << lane) - 1))] =
            make_int2(first_query + i / kScores * kStripRows + lane / 4 + 8 * (i / 2 % 2),
                      first_reference + 8 * (i % kScores / 4) + 2 * (lane % 4) + i % 2);
        found &= found - 1;
      }
      size_ += __popc(lanes);
      if (size_ > kCapacity - kWarpSize) Flush();
    }
  }

  // Empties the queue.
  __device__ __forceinline__ void Flush() {
    if (size_ == 0) return;
    const int lane = threadIdx.x % kWarpSize;
    const PendingPairs& pending = task_.pending;
    __syncwarp();
    const auto first = __shfl_sync(kAllLanes, lane == 0 ? atomicAdd(pending.offered, size_) : 0, 0);
#pragma unroll 1
    for (int i = lane; i < size_; i += kWarpSize) {
      if (first + i < pending.capacity) {
        pending.pairs[first + i] = queue_[i];
      } else {
        RankPair(task_, queue_[i]);
      }
    }
    __syncwarp();
    size_ = 0;
  }

 private:
  static __device__ __forceinline__ uint32_t Bits(float score) { return __float_as_uint(score); }
  static __device__ __forceinline__ uint32_t Bits(uint32_t scores) { return scores; }

  const FilterTask& task_;
  Queue& queue_;
  int size_ = 0;
};

}  // namespace ballast::kernels::cuda
