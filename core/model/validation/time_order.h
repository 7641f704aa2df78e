// This puts a table's rows in the order of time, for folds that validate on later rows only.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/validation/dates.h"
#include "core/table/columns.h"
#include "core/table/rows.h"

namespace ballast::model {

// Returns each row's rank in time, from 0. Rows of one instant have the same rank. The column may
// hold timestamps, dates, numbers, or text that ParseDate accepts. Without an `order`, dates are
// read in any order that fits them all.
//
// It returns InvalidArgument if a cell is missing or is no time, or if two orders fit that would
// rank the rows differently.
absl::StatusOr<std::vector<int32_t>> RankInTime(const table::Rows& rows, int column,
                                                std::optional<DateOrder> order);

// Returns the names of the first few columns that are not features, and whose first cells are
// dates.
std::vector<std::string> FindDateColumns(const table::Rows& rows,
                                         std::span<const table::Role> roles);

}  // namespace ballast::model
