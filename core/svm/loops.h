// Loops over a problem's variables on a pool, whose results do not depend on the number of threads.

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/thread_pool.h"

namespace ballast::svm {

inline constexpr int64_t kLoopGrain = 8 * kKiB;

// Calls `use(i)` for each i below `count`.
template <typename Use>
void ForEachIndex(ThreadPool& pool, int64_t count, const Use& use) {
  pool.ForRanges(count, kLoopGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) use(i);
  });
}

// Returns what `of(begin, end)` gives for each range of the indices below `count`.
template <typename Of>
auto ForEachRange(ThreadPool& pool, int64_t count, const Of& of) {
  std::vector<decltype(of(0, 0))> parts(CeilDiv(count, kLoopGrain));
  pool.ForRanges(count, kLoopGrain,
                 [&](int64_t begin, int64_t end) { parts[begin / kLoopGrain] = of(begin, end); });
  return parts;
}

// Returns the sum of `of(i)`.
template <typename Of>
double SumOver(ThreadPool& pool, int64_t count, const Of& of) {
  const auto parts = ForEachRange(pool, count, [&](int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t i = begin; i < end; ++i) sum += of(i);
    return sum;
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

// Returns the largest of 0 and `of(i)`.
template <typename Of>
double LargestOver(ThreadPool& pool, int64_t count, const Of& of) {
  auto parts = ForEachRange(pool, count, [&](int64_t begin, int64_t end) {
    double largest = 0;
    for (int64_t i = begin; i < end; ++i) largest = std::max(largest, of(i));
    return largest;
  });
  return parts.empty() ? 0 : std::ranges::max(parts);
}

// Calls `resize` with the number of indices that `is_wanted`, and then `place(i, position)` for
// each of them. The positions ascend with the indices.
template <typename IsWanted, typename Resize, typename Place>
void Select(ThreadPool& pool, int64_t count, const IsWanted& is_wanted, const Resize& resize,
            const Place& place) {
  std::vector<int64_t> starts = ForEachRange(pool, count, [&](int64_t begin, int64_t end) {
    int64_t wanted = 0;
    for (int64_t i = begin; i < end; ++i) wanted += is_wanted(i);
    return wanted;
  });
  int64_t total = 0;
  for (int64_t& start : starts) total += std::exchange(start, total);
  resize(total);
  pool.ForRanges(count, kLoopGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin, position = starts[begin / kLoopGrain]; i < end; ++i) {
      if (is_wanted(i)) place(i, position++);
    }
  });
}

// Runs on the calling thread.
inline double Dot(std::span<const double> left, std::span<const double> right) {
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
  for (size_t i = 0; i < left.size(); ++i) sum += left[i] * right[i];
  return sum;
}

}  // namespace ballast::svm
