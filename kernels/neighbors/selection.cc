#include "kernels/neighbors/selection.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace ballast::kernels {

std::vector<int32_t> SampleIndices(int64_t size, int64_t count) {
  count = std::min(count, size);
  std::vector<int32_t> indices(count);
  std::minstd_rand random;
  // One from each stratum, so that neither sorted nor periodic data can mislead.
  for (int64_t i = 0; i < count; ++i) {
    const int64_t begin = i * size / count;
    indices[i] = begin + random() % ((i + 1) * size / count - begin);
  }
  return indices;
}

int64_t Selection::StoredValues() const {
  const int64_t* starts = points_->values.row_starts;
  return std::accumulate(indices_.begin(), indices_.end(), int64_t{0},
                         [&](int64_t sum, int32_t i) { return sum + starts[i + 1] - starts[i]; });
}

SparseRows Selection::GatherSparse() const {
  const MatrixView& matrix = points_->values;
  SparseRows rows{.starts = {0}};
  const int64_t stored = StoredValues();
  rows.columns.reserve(stored);
  rows.values.reserve(stored);
  matrix.Visit([&](const auto* values) {
    for (const int32_t index : indices_) {
      const int64_t begin = matrix.row_starts[index];
      const int64_t end = matrix.row_starts[index + 1];
      rows.columns.insert(rows.columns.end(), matrix.value_columns + begin,
                          matrix.value_columns + end);
      rows.values.insert(rows.values.end(), values + begin, values + end);
      rows.starts.push_back(rows.values.size());
    }
  });
  return rows;
}

std::vector<int32_t> Selection::GatherCodes() const {
  const int64_t width = points_->code_columns;
  std::vector<int32_t> codes(size() * width);
  for (int64_t position = 0; width > 0 && position < size(); ++position) {
    std::copy_n(Codes(position), width, &codes[position * width]);
  }
  return codes;
}

}  // namespace ballast::kernels
