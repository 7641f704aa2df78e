#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/io/reader.h"

namespace ballast::io {

// Reads only the footers.
absl::StatusOr<std::unique_ptr<Reader>> OpenParquetReader(std::vector<Input> inputs,
                                                          ThreadPool& pool,
                                                          const Progress& progress);

}  // namespace ballast::io
