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

// Each column's sum and range, for each of several sets of rows.
class ColumnSums {
 public:
  ColumnSums(size_t sets, size_t columns)
      : columns_(columns), sums_(sets * columns), lowest_(sums_.size()), highest_(sums_.size()) {}

  // Replaces a set's rows. Different sets may be given theirs at the same time.
  template <typename T>
  void Assign(size_t set, const T* values, Cluster rows) {
    constexpr size_t kRowsAhead = 8;
    constexpr size_t kLineValues = 64 / sizeof(T);
    std::vector<double> sums(columns_);
    std::vector<T> least(columns_, std::numeric_limits<T>::infinity());
    std::vector<T> most(columns_, -std::numeric_limits<T>::infinity());
    for (size_t i = 0; i < rows.size(); ++i) {
      const T* ahead = values + rows[std::min(i + kRowsAhead, rows.size() - 1)] * columns_;
      for (size_t line = 0; line < 3; ++line) __builtin_prefetch(ahead + line * kLineValues);
      AddRow(values + rows[i] * columns_, columns_, sums.data(), least.data(), most.data());
    }
    std::ranges::copy(sums, sums_.begin() + set * columns_);
    std::ranges::copy(least, lowest_.begin() + set * columns_);
    std::ranges::copy(most, highest_.begin() + set * columns_);
  }

  void Add(size_t set, const ColumnSums& other, size_t other_set) {
    for (size_t c = 0; c < columns_; ++c) {
      const size_t to = set * columns_ + c;
      const size_t from = other_set * columns_ + c;
      sums_[to] += other.sums_[from];
      lowest_[to] = std::min(lowest_[to], other.lowest_[from]);
      highest_[to] = std::max(highest_[to], other.highest_[from]);
    }
  }

  double Mean(size_t set, size_t column, size_t rows) const {
    const size_t at = set * columns_ + column;
    return std::clamp(sums_[at] / rows * kUnit, lowest_[at], highest_[at]);
  }

 private:
  size_t columns_;
  Buffer<double> sums_;
  Buffer<double> lowest_;
  Buffer<double> highest_;
};

// Gives the means that table::Summarize would, without a copy of each cluster.
table::Matrix DenseMeans(const kernels::MatrixView& values, std::span<const Cluster> clusters,
                         ThreadPool& pool) {
  const int64_t columns = values.columns;
  struct Block {
    Cluster rows;
    int32_t first_row;
    size_t cluster;
  };
  std::vector<Block> blocks;
  for (size_t c = 0; c < clusters.size(); ++c) {
    for (size_t first = 0; first < clusters[c].size(); first += table::kSumBlock) {
      const size_t size = std::min(table::kSumBlock, clusters[c].size() - first);
      blocks.push_back({clusters[c].subspan(first, size), clusters[c][first], c});
    }
  }
  // Blocks that are added at the same time then read the same part of the matrix.
  std::ranges::sort(blocks, {}, &Block::first_row);

  ColumnSums totals(clusters.size(), columns);
  for (size_t c = 0; c < clusters.size(); ++c) totals.Assign<double>(c, nullptr, {});
  const size_t at_once = std::min<size_t>(
      blocks.size(), std::max<int64_t>(kMostBlockCells / (columns + 1), pool.threads()));
  ColumnSums parts(at_once, columns);
  for (size_t first = 0; first < blocks.size(); first += at_once) {
    const size_t count = std::min(at_once, blocks.size() - first);
    pool.ForRanges(count, 1 + count / 8 / pool.threads(), [&](int64_t b, int64_t end) {
      for (; b < end; ++b) {
        values.Visit([&](const auto* all) { parts.Assign(b, all, blocks[first + b].rows); });
      }
    });
    for (size_t b = 0; b < count; ++b) totals.Add(blocks[first + b].cluster, parts, b);
  }

  Buffer<double> means;
  for (size_t cluster = 0; cluster < clusters.size(); ++cluster) {
    for (int64_t c = 0; c < columns; ++c) {
      means.push_back(totals.Mean(cluster, c, clusters[cluster].size()));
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
