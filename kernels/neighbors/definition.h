// The definition of a neighbour, as search.h states it, for the host and for CUDA.

#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#ifdef __CUDACC__
#define BALLAST_ANY_DEVICE __host__ __device__ __forceinline__
#else
#define BALLAST_ANY_DEVICE inline
#endif

namespace ballast::kernels {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr int64_t kNoRow = std::numeric_limits<int64_t>::max();

struct alignas(16) Neighbor {
  double distance;
  int64_t row;
};

BALLAST_ANY_DEVICE bool operator<(const Neighbor& a, const Neighbor& b) {
  return a.distance < b.distance || (a.distance == b.distance && a.row < b.row);
}

// One column's step of a distance. Rounding is monotonic, so a sum of smaller differences, or of
// fewer, is a lower bound on the distance as computed, with no allowance for error.
BALLAST_ANY_DEVICE double AddSquare(double sum, double difference) {
  return ::fma(difference, difference, sum);
}

// The distance of two sparse rows, or some value above `limit`. A column that neither stores adds
// 0.
BALLAST_ANY_DEVICE double SparseDistance(const int32_t* a_columns, const double* a, int64_t a_size,
                                         const int32_t* b_columns, const double* b, int64_t b_size,
                                         double limit) {
  double sum = 0;
  for (int64_t i = 0, j = 0; (i < a_size || j < b_size) && sum <= limit;) {
    const bool take_a = j == b_size || (i < a_size && a_columns[i] <= b_columns[j]);
    const bool take_b = i == a_size || (j < b_size && b_columns[j] <= a_columns[i]);
    sum = AddSquare(sum, (take_a ? a[i] : 0.0) - (take_b ? b[j] : 0.0));
    i += take_a;
    j += take_b;
  }
  return sum;
}

BALLAST_ANY_DEVICE double AddPenalties(double sum, const int32_t* a, const int32_t* b, int codes,
                                       double penalty) {
  for (int code = 0; code < codes; ++code) {
    if (a[code] != b[code]) sum += penalty;
  }
  return sum;
}

// How far apart two intervals are.
BALLAST_ANY_DEVICE double Gap(double a_low, double a_high, double b_low, double b_high) {
  const double gap = a_low > b_high ? a_low - b_high : b_low - a_high;
  return gap > 0 ? gap : 0;
}

// A query's k best so far are a binary heap with the worst at the root. A new heap holds k copies
// of {radius, kNoRow}, so it admits exactly the references within that radius.

// Replaces the root. The root is written once, so a reader without a lock sees it only fall.
BALLAST_ANY_DEVICE void ReplaceWorst(Neighbor* heap, int size, Neighbor entry) {
  int hole = 0;
  for (int child = 1; child < size; child = 2 * hole + 1) {
    Neighbor worse = heap[child];
    if (child + 1 < size && worse < heap[child + 1]) worse = heap[++child];
    if (!(entry < worse)) break;
    heap[hole] = worse;
    hole = child;
  }
  heap[hole] = entry;
}

BALLAST_ANY_DEVICE void Offer(Neighbor* heap, int size, Neighbor entry) {
  if (entry < heap[0]) ReplaceWorst(heap, size, entry);
}

// Turns a heap into a list, nearest first.
BALLAST_ANY_DEVICE void SortHeap(Neighbor* heap, int size) {
  while (--size > 0) {
    const Neighbor last = heap[size];
    heap[size] = heap[0];
    ReplaceWorst(heap, size, last);
  }
}

}  // namespace ballast::kernels
