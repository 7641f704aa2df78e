# What the build needs, compilers included. `./dev` installs it.
name: ballast
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22
  - gxx_linux-64=14  # For its C++ library, and as the host compiler of CUDA.
  - sysroot_linux-64=2.28  # The oldest glibc that a package runs on.
  - cmake=4
  - ninja=1
  - ccache=4
  - cuda-version=13.0
  - cuda-nvcc=13.0
  - cuda-cudart-static=13.0
  - cuda-cccl=13.0
  - ocl-icd=2.3
  - opencl-headers=2025
  - libabseil=20260107
  - libcrc32c=1.1
  - libgrpc=1.78
  - openssl=3
  - libprotobuf=6.33
  - onnx=1.21  # For onnx.proto, which is compiled into the exporter.
  - python=3.12  # The package onnx needs it.
  - libarrow=24
  - libparquet=24
  - liblzma-devel=5.8
  - libzip=1
  - expat=2
  - libiconv=1
  - nlohmann_json=3
  - libcurl=8
  - libutf8proc=2.11
  - libsqlite=3
  - libevent=2.1
  - libhwy=1.4
  - prometheus-cpp=1.3
  - cli11=2.7
  - zlib=1.3
