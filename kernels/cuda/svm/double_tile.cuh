// Kernel values in float64, of dense or precomputed rows. Distances come from differences.

#pragma once

#include <cstdint>

#include "kernels/cuda/svm/tile.cuh"

namespace ballast::kernels::cuda::svm {

class DoubleTile {
 public:
  using Real = double;
  static constexpr int kBlocksPerProcessor = 1;

  __device__ DoubleTile(const DeviceRows& rows, const KernelFunction& kernel, int32_t left)
      : rows_(rows), kernel_(kernel), values_(static_cast<const double*>(rows.values)) {
#pragma unroll
    for (int i = 0; i < kLeft; ++i) left_[i] = FromLane(left, LeftInTile(i));
  }

  template <typename Use>
  __device__ __forceinline__ void Compute(int32_t right, const Use& use) const {
    double values[kLeft][kRight];
    int32_t others[kRight];
#pragma unroll
    for (int j = 0; j < kRight; ++j) others[j] = FromLane(right, RightInTile(j));
    const bool distance = kernel_.kind == KernelKind::kRbf;
    if (kernel_.kind == KernelKind::kPrecomputed) {
      ForEachCell<kRight>([&](int i, int j) {
        const int64_t serial = __ldg(values_ + others[j] * rows_.pitch);
        values[i][j] = __ldg(values_ + left_[i] * rows_.pitch + serial);
      });
    } else if (distance) {
      DenseProducts<true>(others, values);
    } else {
      DenseProducts<false>(others, values);
    }
#pragma unroll
    for (int first = 0; first < kRight; first += 2) {
      Strip<double> strip;
      ForEachCell<2>(
          [&](int i, int j) { strip[i][j] = KernelValue(kernel_, values[i][first + j]); });
      use(first, strip);
    }
  }

 private:
  template <bool kDistance>
  __device__ __forceinline__ void DenseProducts(const int32_t (&right)[kRight],
                                                double (&sums)[kLeft][kRight]) const {
    ForEachCell<kRight>([&](int i, int j) { sums[i][j] = 0; });
#pragma unroll 1
    for (int64_t c = 0; c < rows_.columns; ++c) {
      ForEachCell<kRight>([&](int i, int j) {
        const double u = __ldg(values_ + left_[i] * rows_.pitch + c);
        const double v = __ldg(values_ + right[j] * rows_.pitch + c);
        sums[i][j] = kDistance ? fma(u - v, u - v, sums[i][j]) : fma(u, v, sums[i][j]);
      });
    }
  }

  const DeviceRows& rows_;
  const KernelFunction& kernel_;
  const double* values_;
  int32_t left_[kLeft];
};

}  // namespace ballast::kernels::cuda::svm
