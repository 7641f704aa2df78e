// A bad row has a cell that a model cannot take, such as text or an infinity where a number
// belongs.

#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"

#include "base/thread_pool.h"
#include "core/model/model.h"
#include "core/model/predict/column_mapping.h"
#include "core/table/rows.h"

namespace ballast::model {

// This ends the error for a bad cell, in a job that could go on without the cell's row.
inline constexpr char kBadRowAdvice[] =
    "; to give such rows a null prediction and a reason, pass `bad_rows=null`";

// Holds the reason of each bad row by the row's position. A reason names the column and the value.
using BadRows = std::map<int64_t, std::string>;

// Looks at the features of rows that were scanned as the mapping says.
absl::StatusOr<BadRows> FindBadRows(const Model& model, const ColumnMapping& mapping,
                                    const table::Rows& rows, ThreadPool& pool);

// Returns InvalidArgument for the first of those rows that has a number in another unit than its
// column. Encoding the features finds the other bad cells.
absl::Status CheckUnits(const ColumnMapping& mapping, const table::Rows& rows, ThreadPool& pool);

}  // namespace ballast::model
