#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/reader.h"

namespace ballast::io {

// A table of one part, whose batches are already decoded. They have the plain types of `schema`,
// which may also say which columns were stored as dictionaries or extension types.
absl::StatusOr<std::unique_ptr<Reader>> OpenMemoryReader(std::string name,
                                                         std::shared_ptr<arrow::Schema> schema,
                                                         arrow::RecordBatchVector batches,
                                                         ThreadPool& pool);

}  // namespace ballast::io
