// Tells whether a table has been oversampled, by Ballast or by any other tool. A score on held-out
// rows of such a table is too high, because they were made from the rows that were trained on.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/request_fields.h"
#include "base/thread_pool.h"
#include "core/table/columns.h"
#include "core/table/rows.h"

namespace ballast::evaluate {

// With this option, a job does not look for synthetic rows.
inline constexpr Field<bool> kAllowSynthetic = {"allow_synthetic"};

// Fails with InvalidArgument if the lineage marks interpolated rows, or if far more rows of some
// class lie between two nearby rows of that class than chance and the table's other rows explain.
// The message gives an example, and says what to do. `roles` has one entry for each column. A table
// without a Role::kLabel column passes, and so do exact copies of rows.
//
// It takes two numeric columns to show a straight line, and several if their values are coarse.
// A bounded sample of each class is tested, the same one on every run, against all rows of
// the class. Holds one copy of the numeric columns, and fails as FitEncoding does on a bad cell.
absl::Status RefuseSyntheticRows(const table::Rows& rows, std::span<const table::Role> roles,
                                 ThreadPool& pool);

// Does the same for regression, with thirds of the label in place of classes. It also refuses
// rows that are others with a little noise.
absl::Status RefuseSyntheticValues(const table::Rows& rows, std::span<const table::Role> roles,
                                   ThreadPool& pool);

// Returns one row of each class that the same geometry shows to be oversampled, from smaller
// samples. Which classes those are does not depend on the order of the rows. The lineage is not
// consulted.
absl::StatusOr<std::vector<int64_t>> FindInterpolatedClasses(const table::Rows& rows,
                                                             std::span<const table::Role> roles,
                                                             ThreadPool& pool);

// Returns the InvalidArgument that refuses such a table, and says what to do. `harm` is a sentence
// without its full stop.
absl::Status SyntheticRowsError(std::string_view evidence, std::string_view harm);

}  // namespace ballast::evaluate
