#pragma once

#include <memory>

#include "arrow/type_fwd.h"

#include "core/io/sink.h"

namespace ballast::io {

// The schema that a Parquet output records for its readers. The source's dictionary and extension
// columns are such again, and Spark's own account of the columns is made to match, since that is
// how it knows a Vector.
std::shared_ptr<arrow::Schema> StoredSchema(const SinkOptions& options);

// Leaves out Spark's account, for a table whose columns are no longer those that it describes.
std::shared_ptr<arrow::Schema> WithoutSparkSchema(const arrow::Schema& schema);

}  // namespace ballast::io
