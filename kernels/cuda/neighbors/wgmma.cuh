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

#define BALLAST_8_WORDS(s, i)                                                                 \
  "+r"(s[i]), "+r"(s[i + 1]), "+r"(s[i + 2]), "+r"(s[i + 3]), "+r"(s[i + 4]), "+r"(s[i + 5]), \
      "+r"(s[i + 6]), "+r"(s[i + 7])
#define BALLAST_WORDS(s) \
  BALLAST_8_WORDS(s, 0), BALLAST_8_WORDS(s, 8), BALLAST_8_WORDS(s, 16), BALLAST_8_WORDS(s, 24)

template <int kPanels>
__device__ __forceinline__ void ScoreTile(uint64_t queries, uint64_t references, HalfStrip& s) {
  static_assert(kPanels == 1, "The bound in pack.cu allows for one rounding.");
  BeginProducts();
#pragma unroll
  for (int at = 0; at < kPanelVectors; at += kPanelVectors / 2) {
    asm volatile(
        "{\n.reg .pred add;\nsetp.ne.b32 add, %34, 0;\n"
        "wgmma.mma_async.sync.aligned.m64n128k16.f16.f16.f16 {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
        "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}"
        ", %32, %33, add, 1, 1, 0, 0;\n}"
        : BALLAST_WORDS(s)
        : "l"(queries + at), "l"(references + at), "r"(at));
  }
  asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;"
               : BALLAST_WORDS(s)
               :
               : "memory");
}

}  // namespace ballast::kernels::cuda
