#pragma once

#include <cstdint>

#include "kernels/cpu/neighbors/block.h"

namespace ballast::kernels::cpu {

// Both offer the references that could be neighbours to the heaps of one tile of queries.
void SearchDenseTile(const Block& queries, int64_t tile, const Block& references, int home,
                     TileHeaps& heaps);
void SearchSparseTile(const Block& queries, int64_t tile, const Block& references,
                      TileHeaps& heaps);

}  // namespace ballast::kernels::cpu
