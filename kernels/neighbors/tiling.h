#pragma once

#include "absl/status/status.h"

#include "kernels/device.h"
#include "kernels/neighbors/ordering.h"
#include "kernels/neighbors/search.h"
#include "kernels/neighbors/space.h"

namespace ballast::kernels {

// The points of one side of a search that take part in it, in order.
struct Side {
  int64_t size() const { return ordering.indices.size(); }

  const Points& points;
  const Ordering& ordering;
};

// Cuts both sides into blocks that fit the context's budget, searches each pair of blocks while the
// next is loaded, and merges the results into `table`. Sides with one ordering are a self-join.
absl::Status SearchInBlocks(Context& context, const Space& space, const Side& queries,
                            const Side& references, const Progress& progress, NeighborTable& table);

}  // namespace ballast::kernels
