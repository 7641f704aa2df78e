// Results that are a table in memory, such as predictions.

#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/thread_pool.h"
#include "server/jobs/task.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// Wraps a table as a result, which model::WritePredictions writes. `pool` must outlive the result.
ResultRows RowsOf(const std::shared_ptr<arrow::Table>& table, ThreadPool& pool);

// Stores the table in the state folder, as an Arrow IPC stream.
absl::StatusOr<std::shared_ptr<const StoredFile>> StoreTable(const arrow::Table& table,
                                                             StateFolder& folder,
                                                             const std::string& caller);
// Maps a file that StoreTable wrote into memory, and validates it.
absl::StatusOr<std::shared_ptr<arrow::Table>> MapTable(const StoredFile& file);

}  // namespace ballast::server
