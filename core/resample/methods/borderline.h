// What Borderline-SMOTE and SVM-SMOTE share: the test of whether a row is near its class's border.

#pragma once

#include "core/resample/neighbors/cross_class_neighbors.h"
#include "core/resample/options.h"

namespace ballast::resample {

// The test looks at this many nearest rows of the whole table.
inline constexpr Parameter kBorderNeighbors = {
    .name = "m", .default_value = 10, .least = 1, .most = kMaxNeighbors};

inline int BorderNeighbors(const Options& options) { return *kBorderNeighbors.In(options); }

// A row is noise if all its neighbours are of other classes.
inline bool IsNoise(const NeighborCounts& counts) { return counts.other_class == counts.neighbors; }

// A row is in danger if at least half of its neighbours are of other classes, but not all.
inline bool IsInDanger(const NeighborCounts& counts) {
  return 2 * counts.other_class >= counts.neighbors && !IsNoise(counts);
}

}  // namespace ballast::resample
