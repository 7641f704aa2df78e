#include "kernels/neighbors/surplus.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"

#include "base/buffer.h"
#include "kernels/neighbors/selection.h"

namespace ballast::kernels {
namespace {

constexpr int64_t kSampleRows = 2048;
constexpr int64_t kRowsPerTask = 4096;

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
  const std::vector<int32_t> sample = SampleIndices(points.size(), kSampleRows);
  std::vector<size_t> hashes(sample.size());
  pool.ForRanges(sample.size(), kSampleRows / 4, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) hashes[i] = Hash(points, sample[i]);
  });
  absl::flat_hash_map<size_t, int64_t> seen(hashes.size());
  double pairs = 0;
  for (const size_t hash : hashes) pairs += seen[hash]++;
  return 2 * pairs / sample.size() * points.size() / sample.size();
}

}  // namespace

std::vector<int32_t> FindSurplusCopies(const Points& points, int k, ThreadPool& pool) {
  if (CopiesPerPoint(points, pool) <= k) return {};

  Buffer<size_t> hashes(points.size());
  pool.ForRanges(points.size(), kRowsPerTask, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) hashes[i] = Hash(points, i);
  });

  struct Copies {
    int32_t last_kept;
    int32_t kept;
  };
  std::vector<int32_t> stand_ins(points.size(), kNotSurplus);
  const int64_t shards = pool.threads();
  pool.ForRanges(shards, 1, [&](int64_t shard, int64_t) {
    absl::flat_hash_map<size_t, Copies> seen(points.size() / shards);
    for (int32_t i = 0; i < points.size(); ++i) {
      if ((hashes[i] >> 32) * shards >> 32 != shard) continue;
      const auto [entry, is_first] = seen.try_emplace(hashes[i], Copies{i, 1});
      Copies& copies = entry->second;
      if (is_first || Contents(points, i) != Contents(points, copies.last_kept)) continue;
      if (copies.kept > k) {
        stand_ins[i] = copies.last_kept;
      } else {
        copies = {i, copies.kept + 1};
      }
    }
  });
  return stand_ins;
}

}  // namespace ballast::kernels
