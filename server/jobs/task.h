// What the queue runs, and what it keeps afterwards.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "ballast/v1/job.pb.h"
#include "core/io/sink.h"
#include "core/runtime/runtime.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// A table that a job made. It needs no device and no file that could change.
struct ResultRows {
  // Writes the rows from `begin` up to `end` as one whole file, whose name, format and compression
  // `file` gives. Thread-safe.
  using Writer =
      std::function<absl::Status(int64_t begin, int64_t end, io::SinkOptions file,
                                 arrow::io::OutputStream& out, const Progress& progress)>;

  int64_t rows = 0;
  int64_t memory_bytes = 0;  // What it holds of the host's memory.
  Writer write;
  // Set by RowsOf alone. Such rows are kept as a file. Any others are kept by running the task
  // again when they are wanted, so it must pin its inputs and make the same rows each time.
  std::shared_ptr<arrow::Table> table;
};

struct Result {
  // Merged into the job's record: its summary or estimate, and the options that the data settled.
  v1::Job job_fields;
  std::shared_ptr<const ResultRows> rows;  // Null if there are none to read.
  std::shared_ptr<const StoredFile> model;
};

// The work of one job. It holds on to its inputs from the moment that it is made.
class Task {
 public:
  virtual ~Task() = default;

  // The spec with its defaults filled in, and without inline data.
  virtual const v1::JobSpec& spec() const = 0;
  virtual int64_t input_bytes() const = 0;

  // Only one of these is called, once. Either may throw.

  // On an error it leaves no output.
  virtual absl::StatusOr<Result> Run(Runtime& runtime) = 0;
  // Finds what faults it can with no device and without writing. The result has findings alone.
  virtual absl::StatusOr<Result> Validate(Runtime& runtime) = 0;
};

}  // namespace ballast::server
