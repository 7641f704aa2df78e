#include "kernels/neighbors/duplicates.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"

#include "base/buffer.h"
#include "base/cancellation.h"
#include "base/status_macros.h"
#include "kernels/neighbors/selection.h"
#include "kernels/neighbors/stoppable.h"

namespace ballast::kernels {
namespace {

constexpr int64_t kHashedSampleRows = 2048;
constexpr int64_t kHashedRowsPerTask = 4096;
constexpr int64_t kRowsPerCheck = 65536;

template <typename T>
std::string_view Bytes(const T* items, int64_t begin, int64_t end) {
  return {reinterpret_cast<const char*>(items + begin), (end - begin) * sizeof(T)};
}

// Everything that a point's distances depend on.
std::array<std::string_view, 3> Contents(const Points& points, int64_t i) {
  const MatrixView& matrix = points.values;
  const int64_t begin = matrix.sparse() ? matrix.row_starts[i] : i * matrix.columns;
  const int64_t end = matrix.sparse() ? matrix.row_starts[i + 1] : begin + matrix.columns;
  return {matrix.Visit([&](const auto* values) { return Bytes(values, begin, end); }),
          matrix.sparse() ? Bytes(matrix.value_columns, begin, end) : std::string_view(),
          Bytes(points.codes, i * points.code_columns, (i + 1) * points.code_columns)};
}

size_t Hash(const Points& points, int64_t i) { return absl::HashOf(Contents(points, i)); }

// An estimate of the number of other copies that a point has, on average.
double CopiesPerPoint(const Points& points, ThreadPool& pool) {
  const std::vector<int32_t> sample = SampleIndices(points.size(), kHashedSampleRows);
  std::vector<size_t> hashes(sample.size());
  pool.ForRanges(sample.size(), kHashedSampleRows / 4, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) hashes[i] = Hash(points, sample[i]);
  });
  absl::flat_hash_map<size_t, int64_t> seen(hashes.size());
  double pairs = 0;
  for (const size_t hash : hashes) pairs += seen[hash]++;
  return 2 * pairs / sample.size() * points.size() / sample.size();
}

}  // namespace

absl::StatusOr<std::vector<int32_t>> FindDuplicates(const Points& points, int k, ThreadPool& pool,
                                                    const Progress& progress) {
  if (CopiesPerPoint(points, pool) <= k) return std::vector<int32_t>();

  Buffer<size_t> hashes(points.size());
  const auto hash = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) hashes[i] = Hash(points, i);
  };
  RETURN_IF_ERROR(ForRangesUntilStopped(pool, points.size(), kHashedRowsPerTask, progress, hash));

  struct Copies {
    int32_t last_kept;
    int32_t kept;
  };
  std::vector<int32_t> representatives(points.size(), kNotDuplicate);
  const int64_t shards = pool.threads();
  RETURN_IF_ERROR(pool.ForEach(shards, [&](int64_t shard) {
    std::vector<std::pair<int64_t, int32_t>> own;  // Each has its row number first.
    for (int32_t i = 0; i < points.size(); ++i) {
      if (i % kRowsPerCheck == 0) RETURN_IF_ERROR(progress.Report(0));
      if ((hashes[i] >> 32) * shards >> 32 == shard) own.emplace_back(points.RowNumber(i), i);
    }
    if (!std::ranges::is_sorted(own)) CancellableSort(own);
    absl::flat_hash_map<size_t, Copies> seen(own.size());
    for (size_t at = 0; at < own.size(); ++at) {
      if (at % kRowsPerCheck == 0) RETURN_IF_ERROR(progress.Report(0));
      const int32_t i = own[at].second;
      const auto [entry, is_first] = seen.try_emplace(hashes[i], Copies{i, 1});
      Copies& copies = entry->second;
      if (is_first || Contents(points, i) != Contents(points, copies.last_kept)) continue;
      if (copies.kept > k) {
        representatives[i] = copies.last_kept;
      } else {
        copies = {i, copies.kept + 1};
      }
    }
    return absl::OkStatus();
  }));
  return representatives;
}

}  // namespace ballast::kernels
