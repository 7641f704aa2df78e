// The centres of clusters, which each round of k-means finds again.

#pragma once

#include <cstdint>
#include <span>

#include "base/thread_pool.h"
#include "core/resample/neighbors/point_set.h"

namespace ballast::resample {

// Returns the centres of the clusters that have points, by ascending cluster. `clusters` has each
// point's, from 0 to below `count`. A centre has the mean of each number and the commonest of each
// code. Sums have a fixed order, so nothing depends on the number of threads.
PointSet ClusterCentres(const PointSet& points, std::span<const int32_t> clusters, int64_t count,
                        ThreadPool& pool);

}  // namespace ballast::resample
