// Hopper's warpgroup product, bulk copies and the barriers that they complete on.

#pragma once

#include "kernels/cuda/neighbors/filter.cuh"

namespace ballast::kernels::cuda {

inline constexpr int kWarpgroupRows = 64;

__device__ __forceinline__ uint32_t SharedAddress(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

// A barrier in shared memory whose phase ends when its arrivals, and the bytes they announce, are
// in.
class AsyncBarrier {
 public:
  __device__ void Start(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(SharedAddress(this)),
                 "r"(arrivals));
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }

  __device__ void Arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(SharedAddress(this)) : "memory");
  }

  // Arrives, and holds the phase open until the copy from global to shared memory has landed.
  __device__ void ArriveWithCopy(void* to, const void* from, int bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;\n"
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :
        : "r"(SharedAddress(to)), "l"(from), "r"(bytes), "r"(SharedAddress(this))
        : "memory");
  }

  // Waits for the end of the phase of that number, which is the current one or the one before.
  __device__ void Wait(unsigned phase) {
    asm volatile(
        "{\n"
        ".reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again;\n"
        "}"
        :
        : "r"(SharedAddress(this)), "r"(phase & 1)
        : "memory");
  }

 private:
  uint64_t state_;
};

// Describes packed rows in shared memory. Adding n moves it on by n 16-byte vectors.
__device__ __forceinline__ uint64_t OperandAt(const uint4* rows) {
  constexpr uint64_t kVectorsToNextColumns = kTileRows;
  constexpr uint64_t kVectorsToNextRows = 8;
  return kVectorsToNextRows << 32 | kVectorsToNextColumns << 16 |
         SharedAddress(rows) / sizeof(uint4) % (1 << 14);
}

#define BALLAST_4_SCORES(i) "+f"(s[i]), "+f"(s[i + 1]), "+f"(s[i + 2]), "+f"(s[i + 3])
#define BALLAST_16_SCORES(i) \
  BALLAST_4_SCORES(i), BALLAST_4_SCORES(i + 4), BALLAST_4_SCORES(i + 8), BALLAST_4_SCORES(i + 12)
#define BALLAST_SCORES \
  BALLAST_16_SCORES(0), BALLAST_16_SCORES(16), BALLAST_16_SCORES(32), BALLAST_16_SCORES(48)

// The scores of kWarpgroupRows queries against a tile: one strip for each of four warps.
template <int kPanels>
__device__ __forceinline__ void ScoreTile(uint64_t queries, uint64_t references, Strip& s) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int at = 0; at < kPanels * kPanelVectors; at += kPanelVectors / 2) {
    asm volatile(
        "{\n.reg .pred add;\nsetp.ne.b32 add, %66, 0;\n"
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
        "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
        "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
        "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63 "
        "}, %64, %65, add, 1, 1, 0, 0;\n}"
        : BALLAST_SCORES
        : "l"(queries + at), "l"(references + at), "r"(at));
  }
  asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;"
               : BALLAST_SCORES
               :
               : "memory");
}

#undef BALLAST_SCORES
#undef BALLAST_16_SCORES
#undef BALLAST_4_SCORES

}  // namespace ballast::kernels::cuda
