// Writes a job's rows as a folder of Parquet parts, for an output or for a download.

#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/parts_folder.h"
#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/io/sink.h"
#include "server/jobs/task.h"

namespace ballast::server {

// Returns InvalidArgument if a folder's name or options ask for anything but plain Parquet.
absl::Status CheckPartsOptions(const io::SinkOptions& options);

// Finds the columns that `partition_by` names, and checks that they can name folders.
absl::StatusOr<std::vector<int>> FindPartitionColumns(const arrow::Schema& schema,
                                                      const std::vector<std::string>& partition_by);

// Writes all the rows, but does not commit the parts. The same rows always give the same parts.
absl::Status WriteParts(const ResultRows& rows, const std::vector<std::string>& partition_by,
                        PartsWriter& parts, ThreadPool& pool, const Progress& progress);

}  // namespace ballast::server
