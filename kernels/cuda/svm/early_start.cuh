// Lets a kernel take its place on the GPU while the one before it still runs, which CUDA calls a
// programmatic dependent launch. A round is five short kernels, so the gaps between them count.

#pragma once

#include <cuda_runtime.h>

namespace ballast::kernels::cuda::svm {

// Waits until the previous kernel has ended and its writes are visible. Every thread of a kernel
// that LaunchEarly queues must call this first, before it touches memory or returns.
__device__ inline void AwaitPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// Queues a kernel, as the usual launch does.
template <typename... Parameters, typename... Arguments>
void LaunchEarly(void (*kernel)(Parameters...), dim3 grid, int threads, size_t shared_bytes,
                 cudaStream_t stream, const Arguments&... arguments) {
  constexpr int kHopper = 90;
  // The GPU's own generation does not tell, since it may run code that was built for an older one.
  cudaFuncAttributes built;
  const bool awaits =
      cudaFuncGetAttributes(&built, kernel) == cudaSuccess && built.ptxVersion >= kHopper;
  cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {.gridDim = grid,
                                     .blockDim = dim3(threads),
                                     .dynamicSmemBytes = shared_bytes,
                                     .stream = stream,
                                     .attrs = &early,
                                     .numAttrs = awaits ? 1u : 0u};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace ballast::kernels::cuda::svm
