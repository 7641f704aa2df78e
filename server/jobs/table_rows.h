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

// It is written by model::WritePredictions. `pool` must outlive the rows.
ResultRows RowsOf(const std::shared_ptr<arrow::Table>& table, ThreadPool& pool);

// As an Arrow IPC stream.
absl::StatusOr<std::shared_ptr<const StoredFile>> StoreTable(const arrow::Table& table,
                                                             StateFolder& folder,
                                                             const std::string& caller);
// Maps such a file into memory.
absl::StatusOr<std::shared_ptr<arrow::Table>> MapTable(const StoredFile& file);

}  // namespace ballast::server
