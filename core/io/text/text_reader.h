#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/io/read_options.h"
#include "core/io/reader.h"

namespace ballast::io {

// Surveys the parts, in any text format, in one parallel pass. That leaves an index of chunks, with
// which a scan reads and decodes each on its own.
absl::StatusOr<std::unique_ptr<Reader>> OpenTextReader(Format format, std::vector<Input> inputs,
                                                       const ReadOptions& options, ThreadPool& pool,
                                                       const Progress& progress);

}  // namespace ballast::io
