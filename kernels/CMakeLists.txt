# The seam, and what every back end shares. Algorithms link only this.
ballast_library(ballast_kernels SOURCES basic_context.h device.h matrix.h memory_account.h neighbors/* svm/*
                PUBLIC ballast_base PRIVATE absl::flat_hash_map)

# The back ends. Only ballastd's main, tests and benchmarks link these.
ballast_library(ballast_backends SOURCES discovery.* PUBLIC ballast_kernels)
add_subdirectory(cpu)
if(BALLAST_CUDA)
  add_subdirectory(cuda)
endif()
if(BALLAST_OPENCL)
  add_subdirectory(opencl)
endif()
