// This runs many searches under one lease of a device. A call to a device has a fixed cost, which
// is most of the cost of a small search, and a table may have as many groups as it has customers.
// So if there are many small searches, they run in parallel on the host, by the same definition.

#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "kernels/device.h"
#include "kernels/neighbors/search.h"

namespace ballast::resample {

// Does the work of FindNeighbors and MergeNeighbors, on the device or on the host.
class Searcher {
 public:
  // Searches on the host if `context` is null. Both arguments must outlive the searcher.
  Searcher(kernels::Context* context, const Progress& progress)
      : context_(context), progress_(progress) {}

  absl::StatusOr<kernels::NeighborTable> Find(const kernels::Points& points, int k,
                                              double code_penalty) const;
  absl::Status Merge(const kernels::Points& queries, const kernels::Points& references, int k,
                     double code_penalty, kernels::NeighborTable& table) const;

 private:
  kernels::Context* context_;
  const Progress& progress_;
};

// Calls `search` for each entry of `pairs`, which says how many pairs of points of that width it
// compares. Calls may be concurrent.
absl::Status SearchBatch(kernels::Context& context, std::span<const double> pairs, double width,
                         const Progress& progress,
                         const std::function<absl::Status(int64_t, const Searcher&)>& search);

}  // namespace ballast::resample
