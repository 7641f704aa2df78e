// Names the folders of rows by their partition columns, as Hive, Spark and Arrow read them.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

namespace ballast::io {

// Returns InvalidArgument unless a table of that schema can be partitioned by those columns.
absl::Status CheckPartitionColumns(const arrow::Schema& schema, std::span<const int> columns);

// The folders of the rows of one batch.
struct RowFolders {
  std::vector<std::string> folders;  // Distinct, such as "year=2020/shop=a%2Fb/".
  std::vector<int32_t> of_row;       // For each row, the position of its folder.
};

// The batch has plain types, and the columns have passed the check above. Returns InvalidArgument
// for a value that would not be read back from the name of a folder.
absl::StatusOr<RowFolders> FoldersOfRows(const arrow::RecordBatch& batch,
                                         std::span<const int> columns);

}  // namespace ballast::io
