// The interface between the job queue and each kind of job.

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

// A table that a job made. Writing it needs no device, and no file that could change.
struct ResultRows {
  // Writes the rows from `begin` up to `end` as one whole file, whose name, format and compression
  // `file` gives. Thread-safe.
  using Writer =
      std::function<absl::Status(int64_t begin, int64_t end, io::SinkOptions file,
                                 arrow::io::OutputStream& out, const Progress& progress)>;

  int64_t rows = 0;
  int64_t memory_bytes = 0;  // What it holds of the host's memory.
  Writer write;
  // Only RowsOf sets this, and such rows are stored as a file. All other rows are made again by
  // running the task again, so that task must keep a copy of its inputs and make the same rows each
  // time.
  std::shared_ptr<arrow::Table> table;
};

struct TaskResult {
  // These fields are merged into the job's record. They hold its summary or estimate, and the
  // options that were chosen from the data.
  v1::Job job_fields;
  std::shared_ptr<const ResultRows> rows;  // Null if there are none to read.
  std::shared_ptr<const StoredFile> model;
};

// The work of one job. It holds on to its inputs from the moment that it is made.
class Task {
 public:
  virtual ~Task() = default;

  // Returns the spec with its defaults filled in, and without inline data.
  virtual const v1::JobSpec& spec() const = 0;
  virtual int64_t input_bytes() const = 0;

  // Either Run or Validate is called, once. Both may throw. After an error, Run leaves no output.

  // On an error it leaves no output.
  virtual absl::StatusOr<TaskResult> Run(Runtime& runtime) = 0;
  // Finds the faults that it can without a device and without writing. Only the result's job_fields
  // are set.
  virtual absl::StatusOr<TaskResult> Validate(Runtime& runtime) = 0;
};

}  // namespace ballast::server
