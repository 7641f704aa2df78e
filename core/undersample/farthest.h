// This finds the farthest points with the search for the nearest.
//
// A reference r becomes (r, sqrt(M - 2|r|^2)), where M is twice the largest |r|^2, and a query q
// becomes (-q, 0). Their squared distance is then M + 2|q|^2 - |q - r|^2, so the nearest of the new
// references is the farthest of the old. Codes are first made one-hot, and dense numbers are
// centred, so that little is lost to rounding. The distances that are returned are measured again
// by the search's definition.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "base/thread_pool.h"
#include "core/resample/neighbors/batched_search.h"
#include "core/resample/neighbors/host_points.h"
#include "core/table/features/matrix.h"
#include "kernels/neighbors/search.h"

namespace ballast::undersample {

// It is immutable. The references must outlive it.
class FarthestSearch {
 public:
  // There must be at least one reference. Fails if their squared lengths overflow.
  static absl::StatusOr<FarthestSearch> Create(const kernels::Points& references,
                                               double code_penalty, ThreadPool& pool);

  // Returns each query's k farthest references, of which there must be as many. Only the table's
  // distances are of use, and they ascend.
  absl::StatusOr<kernels::NeighborTable> Find(const resample::Searcher& searcher,
                                              const kernels::Points& queries, int k,
                                              ThreadPool& pool) const;

 private:
  FarthestSearch(const kernels::Points& references, double code_penalty)
      : references_(references), code_penalty_(code_penalty) {}

  // Calls `visit` with the column and the value of each coordinate but the last, by column.
  template <typename Visit>
  void ForEachCoordinate(const kernels::Points& points, int64_t row, const Visit& visit) const;

  // Multiplies the coordinates by `sign`. `last` has each point's last one, or is empty for zeros.
  table::Matrix Lift(const kernels::Points& points, double sign, const std::vector<double>& last,
                     ThreadPool& pool) const;

  resample::HostPoints references_;
  double code_penalty_;
  std::vector<double> centre_;  // Empty if the numbers are sparse.
  // The first one-hot column of each column of codes, and then the last column of all.
  std::vector<int64_t> starts_;
  bool is_dense_ = false;
  table::Matrix lifted_;
};

}  // namespace ballast::undersample
