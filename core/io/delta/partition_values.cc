#include "core/io/delta/partition_values.h"

#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/builder_base.h"
#include "arrow/compute/cast.h"
#include "arrow/datum.h"
#include "arrow/scalar.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"

namespace ballast::io::delta {
namespace {

std::string_view TextOf(const Column& column, const LiveFile& file) {
  for (const auto& [name, value] : file.partition_values) {
    if (absl::EqualsIgnoreCase(name, column.physical_name)) return value;
  }
  return "";
}

arrow::Result<std::shared_ptr<arrow::Scalar>> Parse(std::string_view text,
                                                    const std::shared_ptr<arrow::DataType>& type) {
  if (text.empty()) return arrow::MakeNullScalar(type);
  // A cast would insist that the text names a zone if the type has one.
  if (type->id() == arrow::Type::TIMESTAMP) return arrow::Scalar::Parse(type, text);
  ARROW_ASSIGN_OR_RAISE(const arrow::Datum value,
                        arrow::compute::Cast(arrow::MakeScalar(std::string(text)), type));
  return value.scalar();
}

}  // namespace

absl::StatusOr<std::shared_ptr<arrow::Array>> PartitionValues(const Column& column,
                                                              std::span<const LiveFile> files) {
  const std::shared_ptr<arrow::DataType>& type = column.field->type();
  const std::string name = absl::StrCat("partition column ", Quoted(column.field->name()));
  // Writers disagree on how bytes are spelled in the log.
  if (type->id() == arrow::Type::BINARY || arrow::is_nested(type->id())) {
    return absl::InvalidArgumentError(
        absl::StrCat("Ballast does not read the ", name, ", because its type is ", type->ToString(),
                     "; save the rows to a new table or folder with other partitions"));
  }
  ASSIGN_OR_RETURN(const auto builder, FromArrow(arrow::MakeBuilder(type)));
  for (const LiveFile& file : files) {
    const std::string_view text = TextOf(column, file);
    const auto value = Parse(text, type);
    if (!value.ok()) {
      return absl::InvalidArgumentError(absl::StrCat("the Delta log gives ", Printable(file.path),
                                                     " the value ", Quoted(text), " in the ", name,
                                                     ", whose type is ", type->ToString()));
    }
    RETURN_IF_ERROR(FromArrow(builder->AppendScalar(**value)));
  }
  return FromArrow(builder->Finish());
}

}  // namespace ballast::io::delta
