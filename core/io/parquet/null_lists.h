// A null list takes no room in Parquet, but may span elements in Arrow, and always does if the list
// has a fixed size. The Parquet library can neither read nor write such nulls.

#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/arrow_pointers.h"

namespace ballast::io {

// Returns the type with a plain list for each one of fixed size, and with the storage of any
// extension around it. A type that has none is returned itself.
std::shared_ptr<arrow::DataType> WithoutFixedSizes(const std::shared_ptr<arrow::DataType>& type);

// Returns the same cells, in lists that span no elements where they or their struct are null.
absl::StatusOr<ArrayPointer> WithEmptyNulls(const ArrayPointer& array);

}  // namespace ballast::io
