# What tests, lint and benchmarks add to environment.yml. `./dev` installs it on first use.
name: ballast
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gtest=1.17
  - gmock=1.17
  - pocl-cpu=7.1
  - clang-tools=22
  - clang-22=22
  - compiler-rt=22
  - libsvm=337
  - minio-server=2025
  - prometheus=2
  - python=3.12
  - pyarrow=24
  - grpcio=1.78
  - grpcio-tools=1.78
  - google-crc32c=1
  - pandas=3
  - scikit-learn=1.8
  - imbalanced-learn=0.14
  - pyspark=4.1
  - openjdk=21
  - grpcio-status=1.78
  - googleapis-common-protos=1
  - zstandard=0.25
  - hatchling=1
  - python-build=1
  - pip=26
  - pytest=9
  - ruff=0.16
  - mypy=1.20
