#include "core/model/precomputed.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "core/io/columns/vectors.h"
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

absl::Status CheckKernelRows(const table::Rows& rows, int column, std::span<const double> serials) {
  if (serials.empty()) return absl::OkStatus();
  const auto last = static_cast<int64_t>(std::ranges::max(serials));
  for (const table::Block& block : rows.blocks()) {
    ASSIGN_OR_RETURN(const auto vectors, io::VectorColumn::Create(block.batch->column(column)));
    for (int64_t i = 0; i < vectors.rows(); ++i) {
      const size_t count = vectors[i].values.size();
      if (count > 0 && vectors[i].index(count - 1) >= last) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "row ", block.RowNumber(i) + 1, " of the precomputed kernel ends before index ", last,
          "; give its value against each training row, even if that is 0"));
    }
  }
  return absl::OkStatus();
}

table::Matrix WithFirstColumn(const kernels::MatrixView& rows, std::span<const double> first) {
  return rows.Visit([&]<typename T>(const T* values) {
    return std::ranges::all_of(first, table::FitsFloat32) ? Prepend<T>(values, rows, first)
                                                          : Prepend<double>(values, rows, first);
  });
}

}  // namespace ballast::model
