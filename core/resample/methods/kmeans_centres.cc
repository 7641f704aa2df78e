#include "core/resample/methods/kmeans_centres.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "base/arithmetic.h"
#include "core/table/features/statistics.h"
#include "kernels/neighbors/ordering.h"

namespace ballast::resample {
namespace {

using Cluster = std::span<const int32_t>;  // Its points, in ascending order.

// In this unit no sum overflows. A power of 2 changes no digit.
constexpr double kUnit = 0x1p32;
constexpr int64_t kMostBlockCells = kMiB;  // Of the sums that are held at once.

// Of several, the one that gets there first.
int32_t CommonestCode(const PointSet& points, Cluster cluster, int column) {
  absl::flat_hash_map<int32_t, int64_t> counts;
  int32_t commonest = 0;
  int64_t most = 0;
  for (const int64_t point : cluster) {
    const int32_t code = points.codes[point * points.code_columns + column];
    if (const int64_t count = ++counts[code]; count > most) {
      most = count;
      commonest = code;
    }
  }
  return commonest;
}

table::Matrix SparseMeans(const kernels::MatrixView& values, std::span<const Cluster> clusters,
                          ThreadPool& pool) {
  Buffer<double> means;
  Buffer<int32_t> columns;
  Buffer<int64_t> starts(1, 0);
  for (const Cluster cluster : clusters) {
    const auto rows = table::Matrix::Take(values, Members(cluster.begin(), cluster.end()), pool);
    for (const table::ColumnStatistics& column :
         table::Summarize(rows.view(), table::Medians::kWhereMissing, pool)) {
      means.push_back(column.mean);
      columns.push_back(column.column);
    }
    starts.push_back(means.size());
  }
  return {std::move(means), std::move(columns), std::move(starts), values.columns};
}

template <typename T>
void AddRow(const T* __restrict row, size_t columns, double* __restrict sums, T* __restrict least,
            T* __restrict most) {
#pragma omp simd simdlen(4)
  for (size_t c = 0; c < columns; ++c) {
    sums[c] += row[c] * (1 / kUnit);
    least[c] = least[c] < row[c] ? least[c] : row[c];
    most[c] = most[c] > row[c] ? most[c] : row[c];
  }
}

// Each column's sum and range over some rows.
struct ColumnSums {
  explicit ColumnSums(int64_t columns)
      : sums(columns),
        lowest(columns, std::numeric_limits<double>::infinity()),
        highest(columns, -std::numeric_limits<double>::infinity()) {}

  // It must have no rows yet.
  template <typename T>
  void AddRows(const T* values, Cluster rows) {
    constexpr size_t kRowsAhead = 8;
    constexpr size_t kLineValues = 64 / sizeof(T);
    const size_t columns = sums.size();
    std::vector<T> least(columns, std::numeric_limits<T>::infinity());
    std::vector<T> most(columns, -std::numeric_limits<T>::infinity());
    for (size_t i = 0; i < rows.size(); ++i) {
      const T* ahead = values + rows[std::min(i + kRowsAhead, rows.size() - 1)] * columns;
      for (size_t line = 0; line < 3; ++line) __builtin_prefetch(ahead + line * kLineValues);
      AddRow(values + rows[i] * columns, columns, sums.data(), least.data(), most.data());
    }
    lowest.assign(least.begin(), least.end());
    highest.assign(most.begin(), most.end());
  }

  void Add(const ColumnSums& other) {
    for (size_t c = 0; c < sums.size(); ++c) {
      sums[c] += other.sums[c];
      lowest[c] = std::min(lowest[c], other.lowest[c]);
      highest[c] = std::max(highest[c], other.highest[c]);
    }
  }

  std::vector<double> sums;
  std::vector<double> lowest;
  std::vector<double> highest;
};

// Gives the means that table::Summarize would, without a copy of each cluster.
table::Matrix DenseMeans(const kernels::MatrixView& values, std::span<const Cluster> clusters,
                         ThreadPool& pool) {
  const int64_t columns = values.columns;
  std::vector<std::pair<Cluster, size_t>> blocks;  // Each has the number of its cluster.
  for (size_t c = 0; c < clusters.size(); ++c) {
    for (size_t first = 0; first < clusters[c].size(); first += table::kSumBlock) {
      blocks.emplace_back(
          clusters[c].subspan(first, std::min(table::kSumBlock, clusters[c].size() - first)), c);
    }
  }
  // Blocks that are added at the same time then read the same part of the matrix.
  std::ranges::sort(blocks, {}, [](const auto& block) { return block.first.front(); });

  std::vector<ColumnSums> totals(clusters.size(), ColumnSums(columns));
  const size_t at_once = std::max<int64_t>(kMostBlockCells / (columns + 1), pool.threads());
  for (size_t first = 0; first < blocks.size(); first += at_once) {
    std::vector<ColumnSums> parts(std::min(at_once, blocks.size() - first), ColumnSums(0));
    pool.ForRanges(
        parts.size(), 1 + parts.size() / 8 / pool.threads(), [&](int64_t b, int64_t end) {
          for (; b < end; ++b) {
            parts[b] = ColumnSums(columns);
            values.Visit([&](const auto* all) { parts[b].AddRows(all, blocks[first + b].first); });
          }
        });
    for (size_t b = 0; b < parts.size(); ++b) totals[blocks[first + b].second].Add(parts[b]);
  }

  Buffer<double> means;
  for (size_t cluster = 0; cluster < clusters.size(); ++cluster) {
    const ColumnSums& total = totals[cluster];
    for (int64_t c = 0; c < columns; ++c) {
      const double mean = total.sums[c] / clusters[cluster].size() * kUnit;
      means.push_back(std::clamp(mean, total.lowest[c], total.highest[c]));
    }
  }
  return {std::move(means), std::ssize(clusters), columns};
}

}  // namespace

PointSet ClusterCentres(const PointSet& points, std::span<const int32_t> clusters, int64_t count,
                        ThreadPool& pool) {
  const kernels::Ordering sorted = kernels::SortByCell(clusters, count, pool);
  std::vector<Cluster> used;
  for (int64_t c = 0; c < count; ++c) {
    const int32_t size = sorted.cell_starts[c + 1] - sorted.cell_starts[c];
    if (size > 0) used.push_back(Cluster(sorted.indices).subspan(sorted.cell_starts[c], size));
  }
  const kernels::MatrixView values = points.values.view();
  const int codes = points.code_columns;
  PointSet centres = {.values = (values.sparse() ? SparseMeans : DenseMeans)(values, used, pool),
                      .codes = Buffer<int32_t>(used.size() * codes),
                      .code_columns = codes};
  pool.ForRanges(centres.codes.size(), 1, [&](int64_t i, int64_t /*end*/) {
    centres.codes[i] = CommonestCode(points, used[i / codes], i % codes);
  });
  return centres;
}

}  // namespace ballast::resample
