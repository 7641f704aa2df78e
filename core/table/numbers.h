// Numbers out of Arrow columns.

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

// Reads out.size() cells from `begin` on, with NaN for a missing one. Takes integers, floats,
// decimals, booleans, nulls and dictionaries of those. Text is parsed as in delimited text, with
// that decimal mark; a cell that is no number is an error that quotes it. Infinities pass.
absl::Status ReadNumbers(const arrow::Array& array, int64_t begin, std::span<double> out,
                         char decimal = '.');

// The same for a column of a block, whose field gives the decimal mark. An infinity is an error,
// and errors name the row and the column.
absl::Status ReadFiniteNumbers(const Block& block, int column, int64_t begin,
                               std::span<double> out);

// One whole column by ReadFiniteNumbers.
absl::StatusOr<Buffer<double>> ReadNumbers(const Rows& rows, int column);

// What is said of an infinite cell, after where it is.
absl::Status InfinityError();

// The number that all of `text` spells, but for padding.
std::optional<double> ParseNumber(std::string_view text);

}  // namespace ballast::table
