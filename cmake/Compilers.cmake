# Language standards, warnings and floating-point rules for every target.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Before any package looks for threads, or the flags change on the second configure.
set(THREADS_PREFER_PTHREAD_FLAG ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# A multiply and an add are fused only where the source says so, so that results do not depend on
# the processor.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off>")
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-sign-compare;-Wno-missing-field-initializers>")
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>")
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Later versions name some templates otherwise than GCC, which built the libraries, does.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fclang-abi-compat=17;-fPIE>")
  # A loop that cannot be vectorised still runs, and a struct's fields may be left to their defaults.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-pass-failed;-Wno-missing-designated-field-initializers>")
endif()
add_link_options(LINKER:--as-needed)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${BALLAST_WERROR})

file(GLOB gpu_files /dev/dri/render* /dev/dxg /dev/kfd /dev/nvidiactl)
if(NOT BALLAST_EVERY_GPU AND NOT gpu_files)
  set(BALLAST_OPENCL OFF)
endif()

if(BALLAST_CUDA AND NOT BALLAST_EVERY_GPU)
  include(PresentGpus)
  ballast_present_architectures(present_architectures)
  if(NOT present_architectures)
    set(BALLAST_CUDA OFF)
  endif()
endif()

if(BALLAST_CUDA)
  # Machine code for Turing, Ampere and Ada, and Hopper with its own instructions (90a). Later GPUs
  # compile the portable PTX on first use.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80;90a-real" CACHE STRING "CUDA architectures")
  if(present_architectures AND NOT present_architectures STREQUAL unknown)
    set(CMAKE_CUDA_ARCHITECTURES ${present_architectures})
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  find_package(CUDAToolkit 13.0 REQUIRED)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo>")
endif()
