// Hopper's warpgroup product, bulk copies and the barriers that they complete on.

#pragma once

#include <cstdint>

namespace ballast::kernels::cuda {

// A product takes this many left rows against this many right rows.
inline constexpr int kWarpgroupRows = 64;
inline constexpr int kOperandRows = 128;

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

// Describes kOperandRows rows in shared memory, which holds a 16-byte vector of each row and then
// the next vector of each. Adding n moves it on by n vectors.
__device__ __forceinline__ uint64_t OperandAt(const uint4* rows) {
  constexpr uint64_t kVectorsToNextColumns = kOperandRows;
  constexpr uint64_t kVectorsToNextRows = 8;
  return kVectorsToNextRows << 32 | kVectorsToNextColumns << 16 |
         SharedAddress(rows) / sizeof(uint4) % (1 << 14);
}

// A thread's 64 results of a product: as the outputs of an asm statement, and within its text.
#define BALLAST_4_RESULTS(s, i) "+f"(s[i]), "+f"(s[i + 1]), "+f"(s[i + 2]), "+f"(s[i + 3])
#define BALLAST_16_RESULTS(s, i)                                                     \
  BALLAST_4_RESULTS(s, i), BALLAST_4_RESULTS(s, i + 4), BALLAST_4_RESULTS(s, i + 8), \
      BALLAST_4_RESULTS(s, i + 12)
#define BALLAST_RESULTS(s)                                                        \
  BALLAST_16_RESULTS(s, 0), BALLAST_16_RESULTS(s, 16), BALLAST_16_RESULTS(s, 32), \
      BALLAST_16_RESULTS(s, 48)
#define BALLAST_PRODUCT_INTO_RESULTS                                                      \
  "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"                                 \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
  "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, " \
  "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, " \
  "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}"

// The products of a warpgroup go between these two.
__device__ __forceinline__ void BeginProducts() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
__device__ __forceinline__ void AwaitProducts(float (&results)[64]) {
  asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;"
               : BALLAST_RESULTS(results)
               :
               : "memory");
}

}  // namespace ballast::kernels::cuda
