#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

namespace ballast::io::delta {

// How the columns of a table are found in its data files.
enum class MappingMode { kNone, kName, kId };

// A column of a Delta table, or a field within one.
struct Column {
  // With the name that users see. It is nullable, unless it is the key or the entry of a map.
  std::shared_ptr<arrow::Field> field;
  // Its name in data files and in partition values.
  std::string physical_name;
  // If set, data files store it under this Parquet field id, whatever its name there.
  std::optional<int64_t> id;
  bool is_partition = false;
  // One for each child of the field's type.
  std::vector<Column> children;
};

// Parses the schemaString of a table. Columns of the type void are left out, as Spark does. Returns
// InvalidArgument, with the column's name, for a type that is not handled.
absl::StatusOr<std::vector<Column>> ParseSchema(std::string_view json_text,
                                                const std::vector<std::string>& partition_columns,
                                                MappingMode mode);

}  // namespace ballast::io::delta
