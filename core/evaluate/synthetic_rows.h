// Tells whether a table has been oversampled, by Ballast or by any other tool. A score on held-out
// rows of such a table is too high, because they were made from the rows that were trained on.

#pragma once

#include <span>

#include "absl/status/status.h"

#include "base/thread_pool.h"
#include "core/table/columns.h"
#include "core/table/rows.h"

namespace ballast::evaluate {

// Fails with InvalidArgument if the lineage marks interpolated rows, or if far more rows of some
// class lie between two nearby rows of that class than chance and the table's other rows explain.
// The message gives an example, and says what to do. `roles` has one entry for each column. A table
// without a Role::kLabel column passes, and so do exact copies of rows.
//
// Only numeric columns are examined, and it takes two whose values are fine enough to show a
// straight line: rows that were rounded to a few levels in every column cannot be told from real
// ones. A bounded sample of each class is tested, the same one on every run, against all rows of
// the class. Holds one copy of the numeric columns, and fails as FitEncoding does on a bad cell.
absl::Status RefuseSyntheticRows(const table::Rows& rows, std::span<const table::Role> roles,
                                 ThreadPool& pool);

}  // namespace ballast::evaluate
