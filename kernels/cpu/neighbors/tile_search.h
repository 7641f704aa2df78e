#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/status.h"

#include "kernels/cpu/neighbors/block.h"

namespace ballast::kernels::cpu {

// Called every few milliseconds. An error stops the search, which returns it.
using Check = std::function<absl::Status()>;

// Both offer the references that could be neighbours to the heaps of one tile of queries.
absl::Status SearchDenseTile(const Block& queries, int64_t tile, const Block& references, int home,
                             const Check& check, TileHeaps& heaps);
absl::Status SearchSparseTile(const Block& queries, int64_t tile, const Block& references,
                              const Check& check, TileHeaps& heaps);

}  // namespace ballast::kernels::cpu
