# The seam, and what every back end shares. Algorithms link only this.
ballast_library(ballast_kernels SOURCES basic_context.h device.h launch_size.h matrix.h memory_account.h shared_cache.h
                                        neighbors/* svm/*.* svm/algebra/*
                PUBLIC ballast_base PRIVATE absl::flat_hash_map absl::flat_hash_set hwy::hwy)

# One build of each kernel for AVX2, for AVX-512 and for the baseline; more only slow the build.
set(skipped_targets HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL HWY_AVX3_ZEN4 HWY_AVX3_SPR HWY_AVX10_2)
if(NOT BALLAST_EVERY_GPU)
  # Every CPU with this part of AVX-512 has the others that Highway needs, and takes that build.
  file(STRINGS /proc/cpuinfo avx512 REGEX "avx512vl" LIMIT_COUNT 1)
  if(avx512)
    list(APPEND skipped_targets HWY_AVX2)
  else()
    list(APPEND skipped_targets HWY_AVX3)
  endif()
endif()
list(JOIN skipped_targets + skipped_targets)
target_compile_definitions(ballast_kernels PRIVATE "HWY_DISABLED_TARGETS=(${skipped_targets})")

# The back ends. Only ballastd's main, tests and benchmarks link these.
ballast_library(ballast_backends SOURCES discovery.* PUBLIC ballast_kernels)
add_subdirectory(cpu)
if(BALLAST_CUDA)
  add_subdirectory(cuda)
endif()
if(BALLAST_OPENCL)
  add_subdirectory(opencl)
endif()
