// Embeddings are usually stored as one column of lists, which the Parquet library decodes on one
// thread. This decodes the pages of such a column in parallel, and then cuts them into rows.

#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/thread_pool.h"
#include "core/io/files/input.h"
#include "core/io/parquet/column_pages.h"

namespace ballast::io {

// Returns whether the type is a list of any kind, of float32 or float64.
bool IsFloatList(const arrow::DataType& type);

// Returns a reader of such a column, in batches of `batch_rows` plain lists whatever kind `field`
// has. Returns null if the pages are too large to be decoded whole, or too small beside their
// dictionary. Call the reader within Decoding.
std::unique_ptr<arrow::RecordBatchReader> ReadFloatLists(const Input& input,
                                                         const arrow::Field& field,
                                                         const ColumnPages& pages,
                                                         int64_t batch_rows, ThreadPool& pool);

}  // namespace ballast::io
