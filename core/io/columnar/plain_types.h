#pragma once

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/input.h"
#include "core/io/limits.h"
#include "core/io/reader.h"

namespace ballast::io {

// Whether the type is of that kind, or has a part that is.
bool Contains(const arrow::DataType& type, arrow::Type::type kind);

// With dictionaries, views and extension types replaced by the types of their values.
std::shared_ptr<arrow::DataType> PlainType(const std::shared_ptr<arrow::DataType>& type);
std::shared_ptr<arrow::Schema> PlainSchema(const arrow::Schema& schema);

// `stored`, converted to the types of a PlainSchema, in at most `limit` more bytes.
absl::StatusOr<Batch> PlainBatch(const std::shared_ptr<arrow::Schema>& schema, int64_t first_row,
                                 const arrow::RecordBatch& stored, int64_t limit = kMaxBlockBytes);

// Sets the schemas of `info` from those of the parts, which must have the same columns and keep to
// the limits. Marks the columns that the first part shows to be categories or an index.
absl::Status SettleSchema(const std::vector<Input>& inputs,
                          const std::vector<std::shared_ptr<arrow::Schema>>& schemas,
                          TableInfo& info);

// The given columns of a schema.
std::shared_ptr<arrow::Schema> Project(const arrow::Schema& schema,
                                       const std::vector<int>& columns);

}  // namespace ballast::io
