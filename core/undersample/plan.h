// This is the entry point of undersampling. MakePlan decides which rows are kept, and the plan then
// reads or writes any range of them on demand.
//
// The choice depends on the source, the options and resample::kGeneratorVersion, and not on the
// device, the threads, the memory limits or where batches are cut. Rows without a label are kept.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/sink.h"
#include "core/io/source.h"
#include "core/resample/plan.h"
#include "core/resample/summary.h"
#include "core/runtime/runtime.h"
#include "core/table/rows.h"
#include "core/undersample/options.h"

namespace ballast::undersample {

// Any number of threads may read a plan at once. It keeps its source, and reads the rows from there
// each time.
class Plan {
 public:
  using BlockConsumer = std::function<absl::Status(const table::Block&)>;

  virtual ~Plan() = default;

  // No row is added, and the members that describe new rows keep their defaults.
  virtual const resample::Summary& summary() const = 0;

  // Returns the number of rows that are kept.
  int64_t rows() const { return summary().rows_out; }

  // Returns the most host memory that the plan holds.
  virtual int64_t memory_bytes() const = 0;

  // Returns the positions in the source of all the rows that are kept, in ascending order.
  virtual absl::StatusOr<std::vector<int64_t>> KeptRows() const = 0;

  // Calls `consume` with blocks of all the rows that are kept, in order, on the calling thread.
  // They have the source's columns, whatever Options::row_numbers_only says.
  virtual absl::Status Read(const BlockConsumer& consume, const Progress& progress) const = 0;

  // Works as resample::Plan::Write does.
  virtual absl::Status Write(int64_t begin, int64_t end, io::SinkOptions file,
                             arrow::io::OutputStream& out, ThreadPool& pool,
                             const Progress& progress = {}) const = 0;
};

// Scans `source` in the read phase. Every method but random leases a device for the search phase.
//
// Options that do not fit the table are InvalidArgument. If the job would hold more than the
// runtime's host_memory_limit(), this returns ResourceExhausted with the size needed.
absl::StatusOr<std::shared_ptr<const Plan>> MakePlan(std::shared_ptr<const io::Source> source,
                                                     const Options& options, Runtime& runtime);

// Returns the positions of the rows that are kept, in ascending order. For rows in memory, make the
// source with io::Source::Of. It fails as MakePlan does.
absl::StatusOr<std::vector<int64_t>> KeptRows(std::shared_ptr<const io::Source> source,
                                              const Options& options, Runtime& runtime);

// Estimates what MakePlan would need, as resample::EstimatePlan does.
absl::StatusOr<resample::Estimate> EstimatePlan(const io::Source& source, const Options& options,
                                                Runtime& runtime);

}  // namespace ballast::undersample
