// This tells the copies of a row from rows that are equal to it by chance.
//
// Where features take few values, rows are often equal without being copies, and the rows to
// predict will be equal to training rows too. Folds that kept those together would make every model
// look worse than it is.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/thread_pool.h"
#include "core/model/train/examples.h"
#include "core/table/columns.h"

namespace ballast::model {

// Returns, for each row, the first row that it is a copy of, or the row itself if there is none.
// Only features are compared. Equal rows are not copies if the frequencies of their values explain
// them. Nor are they if they are a large share of the table and far more than the other rows of
// their class have.
absl::StatusOr<std::vector<int32_t>> FindCopies(const Examples& examples,
                                                std::span<const table::Role> roles,
                                                ThreadPool& pool);

}  // namespace ballast::model
