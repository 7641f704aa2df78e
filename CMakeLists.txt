cmake_minimum_required(VERSION 3.25)
project(ballast VERSION 0.1.0 LANGUAGES C CXX)

option(BALLAST_CUDA "Build the CUDA back end" ON)
option(BALLAST_OPENCL "Build the OpenCL back end" ON)
option(BALLAST_TESTS "Build the tests and benchmarks" OFF)
option(BALLAST_WERROR "Treat compiler warnings as errors" OFF)
set(BALLAST_SANITIZE "" CACHE STRING "Any of address, undefined, thread and fuzzer, with commas")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Compilers)
include(Sanitizers)
include(Targets)

find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(Arrow CONFIG REQUIRED)
find_package(Parquet CONFIG REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

# Everything that a build generates for sources to include; lint needs it first.
add_custom_target(ballast_generated)

add_subdirectory(base)
add_subdirectory(proto)
add_subdirectory(kernels)
add_subdirectory(core)
add_subdirectory(server)
add_subdirectory(client)

if(BALLAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

include(Preludes)
include(Install)
