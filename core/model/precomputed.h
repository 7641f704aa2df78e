// These functions handle rows of kernel values, laid out as core/svm takes them: a serial number,
// then the values.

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

// Returns whether the number is a whole number from 1 to `largest`.
inline bool IsSerial(double number, int64_t largest) {
  return number >= 1 && number <= largest && number == std::trunc(number);
}

// Returns column 0 of each row. The matrix must have at least one column.
Buffer<double> FirstColumn(const kernels::MatrixView& rows);

// Returns InvalidArgument, naming the row, unless each row of LIBSVM text goes on as far as the
// largest of `serials`. `column` holds their vectors.
absl::Status CheckKernelRows(const table::Rows& rows, int column, std::span<const double> serials);

// Returns the rows with one more column in front, which holds `first`, or zeros if that is empty.
// It keeps their layout, and keeps their precision if `first` fits it.
table::Matrix WithFirstColumn(const kernels::MatrixView& rows, std::span<const double> first);

}  // namespace ballast::model
