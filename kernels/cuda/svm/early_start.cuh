// Lets a kernel take its place on the GPU while the one before it still runs, which CUDA calls a
// programmatic dependent launch. A round is five short kernels, so the gaps between them count.

#pragma once

#include <cuda_runtime.h>

#include "kernels/cuda/svm/launch.h"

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
                 const Launcher& launcher, const Arguments&... arguments) {
  constexpr int kHopper = 90;
  // The GPU's own generation does not tell, since it may run code that was built for an older one.
  cudaFuncAttributes built;
  const bool early = launcher.is_alone && cudaFuncGetAttributes(&built, kernel) == cudaSuccess &&
                     built.ptxVersion >= kHopper;
  cudaLaunchAttribute attributes[] = {{.id = cudaLaunchAttributePriority},
                                      {.id = cudaLaunchAttributeProgrammaticStreamSerialization}};
  attributes[0].val.priority = launcher.priority;
  attributes[1].val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {.gridDim = grid,
                                     .blockDim = dim3(threads),
                                     .dynamicSmemBytes = shared_bytes,
                                     .stream = launcher.stream,
                                     .attrs = attributes,
                                     .numAttrs = early ? 2u : 1u};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace ballast::kernels::cuda::svm
