// Spares k-means most of its distances (Hamerly, 2010). A point's margin is a lower bound on how
// much further its second nearest centre is than its nearest. When the centres move, the margin
// shrinks by at most the move of its own centre plus the largest move of another. While it stays
// positive, the point keeps its cluster, so the clusters are those that every distance would give.

#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "core/resample/neighbors/point_set.h"
#include "kernels/neighbors/search.h"

namespace ballast::resample {

class ClusterMargins {
 public:
  // What `points` views must outlive this.
  ClusterMargins(const kernels::Points& points, double code_penalty)
      : points_(points), code_penalty_(code_penalty) {}

  // Gives each point its nearest centre, and returns how many have changed cluster. The centres
  // must suit kernels::FewPoints. After the first call, `clusters` must be as the last one left it.
  int64_t Assign(PointSet centres, std::span<int32_t> clusters, ThreadPool& pool);

 private:
  const kernels::Points points_;
  const double code_penalty_;
  PointSet centres_;  // Of the last call.
  Buffer<double> margins_;
};

}  // namespace ballast::resample
