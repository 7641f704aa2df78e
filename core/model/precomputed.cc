#include "core/model/precomputed.h"

#include <algorithm>
#include <utility>

#include "core/svm/machine.h"

namespace ballast::model {
namespace {

template <typename T, typename From>
table::Matrix Prepend(const From* from, const kernels::MatrixView& rows,
                      std::span<const double> first) {
  Buffer<T> values;
  values.reserve(rows.stored_values() + rows.rows);
  if (!rows.sparse()) {
    for (int64_t row = 0; row < rows.rows; ++row) {
      values.push_back(first.empty() ? 0 : first[row]);
      values.insert(values.end(), from + row * rows.columns, from + (row + 1) * rows.columns);
    }
    return {std::move(values), rows.rows, rows.columns + 1};
  }
  Buffer<int32_t> columns;
  Buffer<int64_t> starts(1, 0);
  for (int64_t row = 0; row < rows.rows; ++row) {
    if (!first.empty()) {
      values.push_back(first[row]);
      columns.push_back(0);
    }
    for (int64_t i = rows.row_starts[row]; i < rows.row_starts[row + 1]; ++i) {
      values.push_back(from[i]);
      columns.push_back(rows.value_columns[i] + 1);
    }
    starts.push_back(values.size());
  }
  return {std::move(values), std::move(columns), std::move(starts), rows.columns + 1};
}

}  // namespace

Buffer<double> FirstColumn(const kernels::MatrixView& rows) {
  Buffer<double> first(rows.rows);
  for (int64_t row = 0; row < rows.rows; ++row) first[row] = svm::SerialNumber(rows, row);
  return first;
}

table::Matrix WithFirstColumn(const kernels::MatrixView& rows, std::span<const double> first) {
  return rows.Visit([&]<typename T>(const T* values) {
    return std::ranges::all_of(first, table::FitsFloat32) ? Prepend<T>(values, rows, first)
                                                          : Prepend<double>(values, rows, first);
  });
}

}  // namespace ballast::model
