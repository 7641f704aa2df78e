// These functions copy columns of a job's input, such as an identifier, into its result. Any job
// that makes one row for each row of its input, and writes them with WritePredictions, can use
// them.

#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/source.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

// Returns the source's columns that `names` mean, as table::FindColumn matches them. It reads no
// rows. It returns InvalidArgument if a column is absent, is listed twice, or has one of the
// `result_names`, which are the columns that the job makes.
absl::StatusOr<std::vector<int>> FindKeptColumns(const io::Source& source,
                                                 std::span<const std::string> names,
                                                 std::span<const std::string> result_names);

// Returns the result with those columns of the source in front. The result has a row for each row
// of the source, which this scans once more. With no columns, it returns the result as it is.
//
// Delimited text may spell a cell in a way that its type forgets, as in 1.10, $5 or NA. The table
// then ends with further columns that hold those spellings, so write it with WritePredictions.
absl::StatusOr<std::shared_ptr<arrow::Table>> WithKeptColumns(std::shared_ptr<arrow::Table> result,
                                                              const io::Source& source,
                                                              const std::vector<int>& columns,
                                                              Runtime& runtime);

// Returns how many of a table's first columns WithKeptColumns put there.
int CountKeptColumns(const arrow::Table& table);

// Returns the columns of a table that a file should have. With `as_spelled`, which suits delimited
// text, the spellings of a kept column take the place of its values.
std::shared_ptr<arrow::Table> WrittenColumns(const arrow::Table& table, bool as_spelled);

}  // namespace ballast::model
