// Rows of kernel values, laid out as core/svm takes them: a serial number, then the values.

#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "absl/status/status.h"

#include "base/buffer.h"
#include "core/table/features/matrix.h"
#include "core/table/rows.h"
#include "kernels/matrix.h"

namespace ballast::model {

// Whether it is a whole number from 1 to `largest`.
inline bool IsSerial(double number, int64_t largest) {
  return number >= 1 && number <= largest && number == std::trunc(number);
}

// Column 0 of each row. The matrix has at least one column.
Buffer<double> FirstColumn(const kernels::MatrixView& rows);

// InvalidArgument, naming the row, unless each row of LIBSVM text goes on as far as the largest of
// `serials`. `column` holds their vectors.
absl::Status CheckKernelRows(const table::Rows& rows, int column, std::span<const double> serials);

// The rows with one more column in front, which holds `first`, or zeros if that is empty. Keeps
// their layout, and their precision if `first` fits it.
table::Matrix WithFirstColumn(const kernels::MatrixView& rows, std::span<const double> first);

}  // namespace ballast::model
