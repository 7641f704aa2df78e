#include "kernels/svm/algebra/layout.h"

#include <utility>

namespace ballast::kernels {
namespace {

constexpr int64_t kMostParts = 16;
constexpr int64_t kNumberBytes = sizeof(double);
constexpr int64_t kEntryBytes = sizeof(double) + sizeof(int32_t);

int64_t DenseBytes(int64_t columns, int64_t value_bytes, int64_t longest_list) {
  const int64_t segments = std::min(CeilDiv(longest_list, DenseSegmentRows(0)), kMostDenseSegments);
  return value_bytes + longest_list * kEntryBytes + (segments + 1) * columns * kNumberBytes;
}

int64_t SparseBytes(int64_t rows, int64_t columns, int64_t values, int64_t longest_list) {
  const int64_t segments = columns + values / ColumnSegments::kLongest;
  return (2 * values + longest_list) * kEntryBytes +
         (2 * (rows + segments + columns) + 3) * kNumberBytes;
}

}  // namespace

ColumnSegments SplitIntoColumns(const MatrixView& sparse, ThreadPool& pool) {
  const int64_t width = sparse.columns;
  const int64_t parts = std::clamp<int64_t>(sparse.stored_values() / (4 * width), 1, kMostParts);
  const int64_t grain = CeilDiv(sparse.rows, parts);
  // For each part and column, the number of its values, and then the place of the next one.
  std::vector<int64_t> places(parts * width);
  const auto for_each_value = [&](const auto& use) {
    pool.ForRanges(sparse.rows, grain, [&](int64_t begin, int64_t end) {
      int64_t* own = &places[begin / grain * width];
      for (int64_t row = begin; row < end; ++row) {
        for (int64_t i = sparse.row_starts[row]; i < sparse.row_starts[row + 1]; ++i) {
          use(row, i, own[sparse.value_columns[i]]++);
        }
      }
    });
  };
  for_each_value([](int64_t /*row*/, int64_t /*from*/, int64_t /*to*/) {});

  ColumnSegments result;
  int64_t next = 0;
  for (int64_t column = 0; column < width; ++column) {
    int64_t start = next;
    for (int64_t part = 0; part < parts; ++part) {
      next += std::exchange(places[part * width + column], next);
    }
    result.first_segments.push_back(result.starts.size());
    for (; start < next; start += ColumnSegments::kLongest) result.starts.push_back(start);
  }
  result.first_segments.push_back(result.starts.size());
  result.starts.push_back(next);
  result.rows.resize(next);
  result.values.resize(next);
  sparse.Visit([&](const auto* values) {
    for_each_value([&](int64_t row, int64_t from, int64_t to) {
      result.rows[to] = row;
      result.values[to] = values[from];
    });
  });
  return result;
}

std::vector<int64_t> AscendingRunEnds(std::span<const int32_t> rows) {
  std::vector<int64_t> ends;
  for (size_t i = 1; i < rows.size(); ++i) {
    if (rows[i] <= rows[i - 1]) ends.push_back(i);
  }
  ends.push_back(rows.size());
  return ends;
}

int64_t DataMatrixBytes(const MatrixView& matrix, int64_t value_bytes, int64_t longest_list) {
  const int64_t values = matrix.stored_values();
  return matrix.sparse() ? SparseBytes(matrix.rows, matrix.columns, values, longest_list)
                         : DenseBytes(matrix.columns, values * value_bytes, longest_list);
}

int64_t MostDataMatrixBytes(int64_t rows, int64_t columns, int64_t values, int64_t longest_list) {
  const bool may_be_dense = 4.0 * values >= 1.0 * rows * columns;
  return std::max(
      SparseBytes(rows, columns, values, longest_list),
      may_be_dense ? DenseBytes(columns, rows * columns * kNumberBytes, longest_list) : 0);
}

}  // namespace ballast::kernels
