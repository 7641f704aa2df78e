#pragma once

#include <memory>
#include <span>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/io/files/part.h"
#include "core/io/read_options.h"
#include "core/io/reader.h"

namespace ballast::io::delta {

// Reads the newest version of the Delta table whose log is among the parts. It opens no file but
// these parts, and ignores those that are not live. The columns have the log's names, types and
// order. The reader's first input is empty, and only gives the table its name.
absl::StatusOr<std::unique_ptr<Reader>> OpenDeltaReader(std::span<const Part> parts,
                                                        const ReadOptions& options,
                                                        ThreadPool& pool, const Progress& progress);

}  // namespace ballast::io::delta
