// The filter's scores, from Hopper's warpgroup product.

#pragma once

#include "kernels/cuda/hopper.cuh"
#include "kernels/cuda/neighbors/filter.cuh"

namespace ballast::kernels::cuda {

static_assert(kTileRows == kOperandRows);

// The scores of kWarpgroupRows queries against a tile: one strip for each of four warps.
template <int kPanels>
__device__ __forceinline__ void ScoreTile(uint64_t queries, uint64_t references, Strip& s) {
  BeginProducts();
#pragma unroll
  for (int at = 0; at < kPanels * kPanelVectors; at += kPanelVectors / 2) {
    asm volatile("{\n.reg .pred add;\nsetp.ne.b32 add, %66, 0;\n" BALLAST_PRODUCT_INTO_RESULTS
                 ", %64, %65, add, 1, 1, 0, 0;\n}"
                 : BALLAST_RESULTS(s)
                 : "l"(queries + at), "l"(references + at), "r"(at));
  }
  AwaitProducts(s);
}

}  // namespace ballast::kernels::cuda
