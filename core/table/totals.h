// Finds a last row of totals by its sums, whatever it is called.

#pragma once

#include <span>

#include "absl/status/status.h"

#include "base/progress.h"
#include "core/io/source.h"
#include "core/table/classes.h"
#include "core/table/columns.h"

namespace ballast::table {

// Returns InvalidArgument if the last row is alone in its class, and its numbers are the sums of
// their columns. Scans the source only if some class has one row and its text is not exact.
absl::Status CheckNoClassOfTotals(const io::Source& source, std::span<const Role> roles,
                                  const Classes& classes, const Progress& progress);

}  // namespace ballast::table
