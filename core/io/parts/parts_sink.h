#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/arithmetic.h"
#include "base/parts_folder.h"
#include "base/thread_pool.h"

namespace ballast::io {

// Writes one table as a folder of Parquet parts. It collects rows up to a fixed size, and then
// writes one part to each partition that has any of them. Its memory therefore depends neither on
// the table's size nor on how the rows spread over partitions, and one file is open at a time. The
// rows of a partition keep their order. Not thread-safe.
class PartsSink {
 public:
  struct Options {
    // The columns whose values name the folders, outermost first. The parts do not store them.
    std::vector<int> partition_columns;
    // About how much memory the collected rows may take.
    int64_t buffer_bytes = 64 * kMiB;
    // More are an error, since the column is then most likely the wrong one.
    int64_t max_partitions = 100'000;
  };

  // InvalidArgument if the table cannot be partitioned so. `parts` and `pool` must outlive the
  // sink.
  static absl::StatusOr<std::unique_ptr<PartsSink>> Create(const arrow::Schema& schema,
                                                           Options options, PartsWriter& parts,
                                                           ThreadPool& pool);
  virtual ~PartsSink() = default;

  // Takes a batch of the schema. The same batches always give the same parts.
  virtual absl::Status Write(const arrow::RecordBatch& batch) = 0;
  // Writes the rest, but does not commit the parts. A table without rows gets one part with all of
  // its columns. The last call.
  virtual absl::Status Finish() = 0;
};

}  // namespace ballast::io
