// Ranking, by the definition, a pair that a filter could not reject. Any thread may rank any pair.
// A heap ends up with the same k whatever the order of offers, so its lock costs no
// reproducibility.

#pragma once

#include <cuda/atomic>

#include "kernels/cuda/neighbors/points.cuh"

namespace ballast::kernels::cuda {

__device__ __forceinline__ void OfferLocked(const SearchView& search, int query, Neighbor entry) {
  Neighbor* heap = HeapOf(search, query);
  ::cuda::atomic_ref<int, ::cuda::thread_scope_device> lock(search.locks[query]);
  while (entry.distance <= *static_cast<volatile double*>(&heap[0].distance)) {
    if (lock.exchange(1, ::cuda::memory_order_acquire) == 0) {
      Offer(heap, search.k, entry);
      lock.store(0, ::cuda::memory_order_release);
      entry.distance = NAN;  // Leaves the loop only after unlocking, as other lanes may wait.
    }
  }
}

// Returns whether an earlier stage has already offered the reference to the query.
__device__ __forceinline__ bool HasMet(const FilterTask& task, int query, int reference) {
  return StepOfGroup(task.search.homes[query / kGroupRows], reference / kGroupRows,
                     task.search.references.groups()) < task.steps_done;
}

// `packed` holds the query's and the reference's places among the packed rows.
__device__ __forceinline__ void RankPair(const FilterTask& task, int2 packed) {
  const SearchView& search = task.search;
  const bool symmetric = task.order != nullptr;
  if (symmetric && packed.x >= packed.y) return;
  const int a = symmetric ? task.order[packed.x] : packed.x;
  const int b = symmetric ? task.order[packed.y] : packed.y;
  const int64_t a_row = search.queries.row_numbers[a];
  const int64_t b_row = search.references.row_numbers[b];
  const bool for_a = symmetric ? !HasMet(task, a, b) : a_row != b_row;
  const bool for_b = symmetric && !HasMet(task, b, a);
  if (!for_a && !for_b) return;

  double sum = 0;
#pragma unroll 2
  for (int column = 0; column < search.queries.stride; column += PointsView::kQuad) {
    const Quad x = LoadQuad(search.queries, a, column);
    const Quad y = LoadQuad(search.references, b, column);
#pragma unroll
    for (int i = 0; i < PointsView::kQuad; ++i) sum = AddSquare(sum, x.at[i] - y.at[i]);
  }
  sum = WithPenalties(search, a, b, sum);
  if (for_a) OfferLocked(search, a, {sum, b_row});
  if (for_b) OfferLocked(search, b, {sum, a_row});
}

}  // namespace ballast::kernels::cuda
