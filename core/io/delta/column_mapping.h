#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/delta/table_schema.h"

namespace ballast::io::delta {

// Where a data file stores a column of its table, or a field within one. The file may have been
// written before columns were added, dropped, renamed or widened.
struct ColumnMapping {
  std::optional<int> position;  // Nothing if the file lacks it, or if it is a partition column.
  std::shared_ptr<arrow::DataType> type;  // The table's.
  std::vector<ColumnMapping> children;    // One for each child of that type, if it is stored.
};

// Returns a mapping for each column. InvalidArgument if one is stored as another kind of type, if
// two are stored as one, or if the table finds columns by id and the file has none.
absl::StatusOr<std::vector<ColumnMapping>> MapColumns(std::span<const Column> columns,
                                                      const arrow::FieldVector& stored);

// Converts the cells at the mapping's position to the table's type. Absent fields become null.
absl::StatusOr<std::shared_ptr<arrow::Array>> ToTableType(const ColumnMapping& mapping,
                                                          std::shared_ptr<arrow::Array> stored);

}  // namespace ballast::io::delta
