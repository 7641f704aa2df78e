#pragma once

#include <cstdint>

#include "kernels/opencl/neighbors/block.h"

namespace ballast::kernels::opencl {

// NeighborOps::Search. The device shortlists references by a lower bound, and the host ranks each
// shortlist by the definition. A query whose kth neighbour is not clearly nearer than everything
// left off, because of ties or near ties, goes round again with a longer list.
absl::Status SearchByShortlists(Queue& queue, const Block& queries, const Block& references,
                                const BlockSearch& search);

// The device memory that it takes.
int64_t ShortlistBytes(const Space& space, int64_t queries, int64_t references, int k);

}  // namespace ballast::kernels::opencl
