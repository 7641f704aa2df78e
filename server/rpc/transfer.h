// Streams of chunks that end in a trailer, in both directions.

#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"

#include "ballast/v1/dataset.pb.h"
#include "ballast/v1/job.pb.h"
#include "base/thread_pool.h"
#include "server/jobs/task.h"
#include "server/store/dataset_store.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// Stores the part whose messages `next` reads, until `next` returns false. A part that does not
// match its trailer leaves nothing behind. `count` is called with the size of each chunk.
absl::StatusOr<v1::PartAttempt> ReceivePart(const std::string& caller,
                                            const std::function<bool(v1::UploadPartRequest*)>& next,
                                            DatasetStore& datasets,
                                            const std::function<void(int64_t)>& count);

// Each of these sends a download, its trailer included. `progress` can stop one that is not
// sending. `send` is called by one thread at a time, but not always the caller's.
using Send = std::function<absl::Status(const v1::ReadResponse&)>;
absl::Status SendRows(const ResultRows& rows, const v1::ReadRowsRequest& request, const Send& send,
                      ThreadPool& pool, const Progress& progress);
absl::Status SendFile(const StoredFile& file, const v1::ReadModelRequest& request,
                      const Send& send);

}  // namespace ballast::server
