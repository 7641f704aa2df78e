#include "kernels/neighbors/ordering.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/arithmetic.h"
#include "kernels/neighbors/geometry.h"
#include "kernels/neighbors/selection.h"
#include "kernels/neighbors/surplus.h"

namespace ballast::kernels {
namespace {

constexpr int64_t kSamplesPerCell = 4;
constexpr int64_t kRowsPerSample = kTileRows / kSamplesPerCell;
constexpr int64_t kRowsPerEstimate = 48;
constexpr int kDeepestLevel = 48;
constexpr int64_t kRowsPerTask = 8192;

struct Cut {
  int32_t column;
  double value;
};

// The mean of the column that varies most. Unlike the median, it parts clusters and survives ties.
template <typename T>
Cut ChooseCut(const T* values, int64_t columns, std::span<const int32_t> rows) {
  const T* origin = values + rows[0] * columns;
  std::vector<double> sums(columns);
  std::vector<double> squares(columns);
  const int64_t count = std::min<int64_t>(rows.size(), kRowsPerEstimate);
  for (int64_t i = 0; i < count; ++i) {
    const T* row = values + rows[i * rows.size() / count] * columns;
    for (int64_t column = 0; column < columns; ++column) {
      const double offset = static_cast<double>(row[column]) - origin[column];
      sums[column] += offset;
      squares[column] += offset * offset;
    }
  }
  const auto spread = [&](int64_t c) { return squares[c] - sums[c] * sums[c] / count; };
  int32_t widest = 0;
  for (int32_t column = 1; column < columns; ++column) {
    if (spread(column) > spread(widest)) widest = column;
  }
  return {widest, origin[widest] + sums[widest] / count};
}

// A stable counting sort of the rows by cell. Rows with a negative cell are left out.
Ordering SortByCell(std::span<const int32_t> cells, int64_t cell_count, ThreadPool& pool) {
  constexpr int64_t kMostParts = 8;
  const int64_t part_rows = std::max(kRowsPerTask, CeilDiv(cells.size(), kMostParts));
  std::vector<std::vector<int32_t>> next(CeilDiv(cells.size(), part_rows));
  pool.ForRanges(cells.size(), part_rows, [&](int64_t begin, int64_t end) {
    std::vector<int32_t>& counts = next[begin / part_rows];
    counts.resize(cell_count);
    for (int64_t row = begin; row < end; ++row) {
      if (cells[row] >= 0) ++counts[cells[row]];
    }
  });

  Ordering ordering;
  int32_t total = 0;
  for (int64_t cell = 0; cell < cell_count; ++cell) {
    ordering.cell_starts.push_back(total);
    for (std::vector<int32_t>& part : next) total += std::exchange(part[cell], total);
  }
  ordering.cell_starts.push_back(total);

  ordering.indices.resize(total);
  pool.ForRanges(cells.size(), part_rows, [&](int64_t begin, int64_t end) {
    std::vector<int32_t>& positions = next[begin / part_rows];
    for (int64_t row = begin; row < end; ++row) {
      if (cells[row] >= 0) ordering.indices[positions[cells[row]]++] = row;
    }
  });
  return ordering;
}

}  // namespace

int64_t Ordering::PositionIn(const Ordering& other, int64_t position) const {
  const int64_t cell = std::ranges::upper_bound(cell_starts, position) - cell_starts.begin() - 1;
  return other.cell_starts[cell];
}

CellTree::CellTree(const MatrixView& matrix, ThreadPool& pool) {
  if (matrix.sparse() || matrix.columns == 0 || matrix.rows <= kTileRows) return;
  std::vector<int32_t> sample = SampleIndices(matrix.rows, matrix.rows / kRowsPerSample);
  cells_ = sample.size();
  matrix.Visit([&](const auto* values) { Grow(values, matrix.columns, sample, pool); });
}

// Splits the nodes level by level. A leaf's cell is the place of its first sample, so cells are
// numbered from left to right.
template <typename T>
void CellTree::Grow(const T* values, int64_t columns, std::vector<int32_t>& sample,
                    ThreadPool& pool) {
  constexpr int64_t kTasksPerLevel = 32;
  struct Branch {
    int32_t node;
    std::span<int32_t> rows;
    size_t below = 0;  // How many go left; 0 for a leaf.
  };
  const auto split = [&](Branch& branch) {
    if (branch.rows.size() <= kSamplesPerCell) return;
    const Cut cut = ChooseCut(values, columns, branch.rows);
    const auto above = std::ranges::partition(branch.rows, [&](int32_t row) {
      return !(values[row * columns + cut.column] > cut.value);
    });
    if (above.empty() || above.size() == branch.rows.size()) return;
    branch.below = branch.rows.size() - above.size();
    nodes_[branch.node] = {.cut = cut.value, .column = cut.column};
  };

  std::vector<Branch> level = {{0, sample}};
  for (int depth = 0; depth < kDeepestLevel && !level.empty(); ++depth) {
    pool.ForRanges(level.size(), CeilDiv(level.size(), kTasksPerLevel),
                   [&](int64_t begin, int64_t end) {
                     std::for_each(level.begin() + begin, level.begin() + end, split);
                   });
    std::vector<Branch> children;
    for (const Branch& branch : level) {
      if (branch.below == 0) continue;
      nodes_[branch.node].next = nodes_.size();
      for (const auto rows : {branch.rows.first(branch.below), branch.rows.subspan(branch.below)}) {
        children.push_back({static_cast<int32_t>(nodes_.size()), rows});
        nodes_.push_back({.next = static_cast<int32_t>(rows.data() - sample.data())});
      }
    }
    level = std::move(children);
  }
}

// Several rows descend side by side, since each step waits on the one before.
template <typename T>
void CellTree::FindCells(const T* values, int64_t columns, std::span<int32_t> cells) const {
  constexpr size_t kAbreast = 8;
  for (size_t first = 0; first < cells.size(); first += kAbreast) {
    const size_t count = std::min(kAbreast, cells.size() - first);
    std::array<int32_t, kAbreast> at = {};
    for (bool moved = true; moved;) {
      moved = false;
      for (size_t i = 0; i < count; ++i) {
        const Node& node = nodes_[at[i]];
        if (node.column == Node::kLeaf) continue;
        at[i] = node.next + (values[(first + i) * columns + node.column] > node.cut);
        moved = true;
      }
    }
    for (size_t i = 0; i < count; ++i) cells[first + i] = nodes_[at[i]].next;
  }
}

Ordering CellTree::Order(const MatrixView& matrix, std::span<const int32_t> stand_ins,
                         ThreadPool& pool) const {
  Buffer<int32_t> cells(matrix.rows);
  pool.ForRanges(matrix.rows, kRowsPerTask, [&](int64_t begin, int64_t end) {
    matrix.Slice(begin, end).Visit([&](const auto* values) {
      FindCells(values, matrix.columns, std::span(cells).subspan(begin, end - begin));
    });
    for (int64_t row = begin; !stand_ins.empty() && row < end; ++row) {
      if (stand_ins[row] != kNotSurplus) cells[row] = -1;
    }
  });
  return SortByCell(cells, cells_, pool);
}

}  // namespace ballast::kernels
