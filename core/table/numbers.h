// Numbers out of Arrow columns.

#pragma once

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/buffer.h"
#include "core/table/rows.h"

namespace ballast::table {

// Reads out.size() cells from `begin` on, with NaN for a missing one. Takes integers, floats,
// decimals, booleans, nulls and dictionaries of those. Text is parsed; a cell that is no number is
// an error that quotes it. Infinities pass.
absl::Status ReadNumbers(const arrow::Array& array, int64_t begin, std::span<double> out);

// One whole column by ReadNumbers.
absl::StatusOr<Buffer<double>> ReadNumbers(const Rows& rows, int column);

}  // namespace ballast::table
