#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/io/reader.h"

namespace ballast::io {

// `format` is kArrowFile or kArrowStream.
absl::StatusOr<std::unique_ptr<Reader>> OpenIpcReader(Format format, std::vector<Input> inputs,
                                                      ThreadPool& pool, const Progress& progress);

}  // namespace ballast::io
