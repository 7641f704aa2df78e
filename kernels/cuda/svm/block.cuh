// What the threads of a warp or a block do together.

#pragma once

#include <cstdint>

namespace ballast::kernels::cuda::svm {

inline constexpr int kWarp = 32;
inline constexpr uint32_t kAllLanes = ~0u;

__device__ inline int Lane() { return threadIdx.x % kWarp; }
__device__ inline int Warp() { return threadIdx.x / kWarp; }

template <typename T>
__device__ T FromLane(T value, int lane) {
  return __shfl_sync(kAllLanes, value, lane);
}

// Combines the values of each `kLanes` neighbouring lanes, in a fixed order.
template <int kLanes = kWarp, typename T, typename Combine>
__device__ T AcrossLanes(T value, const Combine& combine) {
#pragma unroll
  for (int step = 1; step < kLanes; step *= 2) {
    value = combine(value, __shfl_xor_sync(kAllLanes, value, step));
  }
  return value;
}

template <int kLanes = kWarp, typename T>
__device__ T SumOfLanes(T value) {
  return AcrossLanes<kLanes>(value, [](T a, T b) { return a + b; });
}

template <typename T>
__device__ T MaxOfLanes(T value) {
  return AcrossLanes(value, [](T a, T b) { return max(a, b); });
}

#if __CUDA_ARCH__ >= 800
__device__ inline int32_t MaxOfLanes(int32_t value) { return __reduce_max_sync(kAllLanes, value); }
#endif

// Values that are loaded and stored together.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Pack {
  T at[kCount];
};

// The sum over this lane and the lower ones.
__device__ inline int SumThroughLane(int count) {
#pragma unroll
  for (int step = 1; step < kWarp; step *= 2) {
    const int lower = __shfl_up_sync(kAllLanes, count, step);
    if (Lane() >= step) count += lower;
  }
  return count;
}

struct Prefix {
  int before;  // The sum over lower threads.
  int total;
};

// The block's first `warps` call it, and any others have ended. It is a barrier.
__device__ inline Prefix BlockPrefix(int count, int warps = blockDim.x / kWarp) {
  __shared__ int warp_totals[kWarp];
  const int through = SumThroughLane(count);
  __syncthreads();
  if (Lane() == kWarp - 1) warp_totals[Warp()] = through;
  __syncthreads();
  const int warp_total = Lane() < warps ? warp_totals[Lane()] : 0;
  return {through - count + SumOfLanes(Lane() < Warp() ? warp_total : 0), SumOfLanes(warp_total)};
}

}  // namespace ballast::kernels::cuda::svm
