#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "base/progress.h"
#include "core/resample/generate/random.h"
#include "core/resample/neighbors/point_set.h"
#include "kernels/device.h"

namespace ballast::resample {

inline constexpr int kMaxKMeansRounds = 50;

// Returns the cluster of each point, by Lloyd's algorithm from k-means++ seeds. There are fewer
// than `clusters` if there are fewer distinct points. A centre has the mean of each number and the
// commonest of each code. Points are assigned by the exact search and sums have a fixed order, so
// the result is the same on every device.
absl::StatusOr<Buffer<int32_t>> KMeans(kernels::Context& context, const PointSet& points,
                                       double code_penalty, int clusters, const Random& random,
                                       const Progress& progress);

}  // namespace ballast::resample
