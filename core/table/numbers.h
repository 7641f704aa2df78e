// These functions read numbers from Arrow columns.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/buffer.h"
#include "core/table/rows.h"

namespace ballast::table {

// Reads out.size() cells from `begin` on, with NaN for a missing one. It takes integers, floats,
// decimals, booleans, nulls and dictionaries of those. Text is parsed as in delimited text, with
// that decimal mark. A cell that is not a number is an error that quotes it. Infinities are
// allowed.
absl::Status ReadNumbers(const arrow::Array& array, int64_t begin, std::span<double> out,
                         char decimal = '.');

// Does the same for a column of a block, whose field gives the decimal mark. An infinity is an
// error, and errors name the row and the column.
absl::Status ReadFiniteNumbers(const Block& block, int column, int64_t begin,
                               std::span<double> out);

// Reads one whole column with ReadFiniteNumbers.
absl::StatusOr<Buffer<double>> ReadNumbers(const Rows& rows, int column);

// Returns the error for an infinite cell. The caller puts the cell's location before it.
absl::Status InfinityError();

// Returns the number that the whole of `text` spells, ignoring padding.
std::optional<double> ParseNumber(std::string_view text);

}  // namespace ballast::table
