#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/cancellation.h"
#include "kernels/matrix.h"

namespace ballast::report {

struct Entry {
  int32_t row = 0;
  double value = 0;
};

// Returns the values that are not 0, by column and then by ascending row.
inline std::map<int64_t, std::vector<Entry>> ByColumn(const kernels::MatrixView& matrix) {
  std::map<int64_t, std::vector<Entry>> columns;
  matrix.Visit([&](const auto* values) {
    for (int32_t row = 0; row < matrix.rows; ++row) {
      ThrowIfCancelled();
      const int64_t begin = matrix.sparse() ? matrix.row_starts[row] : row * matrix.columns;
      const int64_t end = matrix.sparse() ? matrix.row_starts[row + 1] : begin + matrix.columns;
      for (int64_t i = begin; i < end; ++i) {
        if (values[i] == 0) continue;
        columns[matrix.sparse() ? matrix.value_columns[i] : i - begin].push_back({row, values[i]});
      }
    }
  });
  return columns;
}

}  // namespace ballast::report
