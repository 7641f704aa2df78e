// Finding a cell's feature when its table was read otherwise than the training table. One reader
// takes `?` or `None` for a missing cell and another for text, and one writes true where another
// writes 1. The same row must get the same score either way.

#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"

#include "core/table/encoding.h"
#include "core/table/rows.h"

namespace ballast::model {

// The code that stands for a missing cell: table::kMissing, unless training saw none and has a
// category that spells one.
int32_t CodeOfMissing(const table::CategoricalColumn& column);

// The code that stands for a value which the column does not list, or else table::kUnseen.
int32_t CodeOfUnlisted(const table::CategoricalColumn& column, std::string_view value);

// Applies those two to the codes of the rows' features.
absl::Status MatchCategories(const table::Encoding& encoding, const table::Rows& rows,
                             table::Features& features);

}  // namespace ballast::model
