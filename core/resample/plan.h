// Oversampling's entry point. MakePlan does all that needs a device or a look at the whole table.
// The plan then makes any range of the output on demand, on the host.
//
// The output is the original rows, unchanged and in order, then the new rows by class, less what
// cleaning removes. Its bytes depend on the source, the options and kGeneratorVersion, and not on
// the device (except for Method::kSvm), the threads, the memory limits or where batches are cut.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"
#include "arrow/type_fwd.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/io/sink.h"
#include "core/io/source.h"
#include "core/resample/options.h"
#include "core/resample/summary.h"
#include "core/runtime/runtime.h"

namespace ballast::resample {

// Raised by any change that makes the same input, options and seed give other rows. A changed
// default is no such change, if a migration of the journal states the old one in stored jobs.
inline constexpr int kGeneratorVersion = 1;

// Immutable, so any number of threads may read one at once. It keeps its source, and reads the
// originals from there each time.
class Plan {
 public:
  using BatchConsumer = std::function<absl::Status(const std::shared_ptr<arrow::RecordBatch>&)>;

  virtual ~Plan() = default;

  virtual const Summary& summary() const = 0;
  // The output's: the source's columns, then those of the lineage if it was asked for.
  virtual const std::shared_ptr<arrow::Schema>& schema() const = 0;
  // The output's.
  int64_t rows() const { return summary().rows_out; }
  // Where the new rows start in the output.
  virtual int64_t first_new_row() const = 0;
  // The host memory that the plan holds.
  virtual int64_t memory_bytes() const = 0;

  // Both of these take the output's rows from `begin` up to `end`, and return OutOfRange unless
  // 0 <= begin <= end <= rows().

  // Calls `consume` with batches of those rows, none empty, in order, on the calling thread.
  virtual absl::Status Read(int64_t begin, int64_t end, ThreadPool& pool,
                            const BatchConsumer& consume) const = 0;

  // Writes those rows to `out` as one whole file, by io::Sink's rules. `file` gives its name,
  // format and compression; the plan sets the rest.
  virtual absl::Status Write(int64_t begin, int64_t end, io::SinkOptions file,
                             arrow::io::OutputStream& out, ThreadPool& pool,
                             const Progress& progress = {}) const = 0;
};

// Scans `source` in the read phase, and leases a device for the search and solve phases alone.
// Random oversampling without cleaning leases none. The source's own warnings are the caller's to
// pass on.
//
// Errors: InvalidArgument or NotFound for options that do not fit the table; ResourceExhausted,
// with the size needed, if the job would hold more than the runtime's host_memory_limit().
absl::StatusOr<std::shared_ptr<const Plan>> MakePlan(std::shared_ptr<const io::Source> source,
                                                     const Options& options, Runtime& runtime);

struct Estimate {
  int64_t host_memory_bytes = 0;  // The most that MakePlan holds, beyond the batches of a scan.
  DeviceDemand device;            // All zero if it leases none.
};

// What MakePlan would need, judged from the class counts and the first rows. Has MakePlan's errors
// for options and labels, but none for memory, and leases no device.
absl::StatusOr<Estimate> EstimatePlan(const io::Source& source, const Options& options,
                                      Runtime& runtime);

}  // namespace ballast::resample
