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
  - libsvm=337
  - python=3.12
  - pyarrow=24
  - grpcio=1.78
  - grpcio-tools=1.78
  - pandas=3
  - scikit-learn=1.8
  - imbalanced-learn=0.14
  - pytest=9
  - ruff=0.16
  - mypy=1.20
