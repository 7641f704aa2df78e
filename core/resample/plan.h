// This is the entry point of oversampling. MakePlan does all the work that needs a device or a look
// at the whole table. The plan then makes any range of the output on demand, on the host.
//
// The output is the original rows, unchanged and in order, then the new rows by class, less what
// cleaning removes. Its bytes depend on the source, the options and kGeneratorVersion, and not on
// the device (except for the svm method), the threads, the memory limits or where batches are cut.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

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
#include "core/table/rows.h"

namespace ballast::resample {

// Raise this with any change that makes the same input, options and seed give other rows. A changed
// default is not such a change, if a migration of the journal states the old one in stored jobs.
inline constexpr int kGeneratorVersion = 1;

// A plan is immutable, so any number of threads may read one at once. It keeps its source, and
// reads the original rows from there each time.
class Plan {
 public:
  using BatchConsumer = std::function<absl::Status(const std::shared_ptr<arrow::RecordBatch>&)>;

  virtual ~Plan() = default;

  virtual const Summary& summary() const = 0;
  // Returns the output's schema, which has the source's columns and then those of any lineage.
  virtual const std::shared_ptr<arrow::Schema>& schema() const = 0;
  // Returns the number of rows in the output.
  int64_t rows() const { return summary().rows_out; }
  // Returns the position of the first new row in the output.
  virtual int64_t first_new_row() const = 0;
  // Returns, for each of some rows of the source or the output, a position in summary().classes or
  // a negative number. A row with several labels gets the rarest of those that grow. The function
  // is empty if the classes are simply the values of the label.
  using Classifier = std::function<absl::StatusOr<std::vector<int32_t>>(const table::Block&)>;
  virtual const Classifier& classifier() const = 0;

  // Returns the host memory that the plan holds.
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
  // Writes the rest of a file that MakePlan has begun. It gets the bytes that Write would give it.
  virtual absl::Status Finish(io::Sink& begun, const Progress& progress) const = 0;
};

// One file for the whole of the output, which is discarded if the job fails.
struct WholeFile {
  io::SinkOptions options;  // As for Plan::Write.
  arrow::io::OutputStream& out;
  std::unique_ptr<io::Sink> begun;  // It is set once MakePlan has written the original rows.
};

// Scans `source` in the read phase, and leases a device for the search and solve phases alone.
// Random oversampling without cleaning leases none. The source's own warnings are the caller's to
// pass on.
//
// Options that do not fit the table are InvalidArgument or NotFound. If the job would hold more
// than the runtime's host_memory_limit(), this returns ResourceExhausted with the size needed.
//
// If it can, this copies the original rows to `file` in the scan that collects the parents, which
// is then in the write phase. That saves a scan, and gives the disk work during the search.
absl::StatusOr<std::shared_ptr<const Plan>> MakePlan(std::shared_ptr<const io::Source> source,
                                                     const Options& given, Runtime& runtime,
                                                     WholeFile* file = nullptr);

struct Estimate {
  int64_t host_memory_bytes = 0;  // The most that MakePlan holds, beyond the batches of a scan.
  DeviceDemand device;            // All zero if it leases none.
};

// Estimates what MakePlan would need, from the class counts and the first rows. It leases no
// device. It fails as MakePlan does, but for lack of memory only if a numeric label cannot be held.
absl::StatusOr<Estimate> EstimatePlan(const io::Source& source, const Options& options,
                                      Runtime& runtime);

}  // namespace ballast::resample
