// Kernel values in float64, of dense or precomputed rows. Distances come from differences.
//
// Each warp passes its left and right rows through shared memory of its own, 8 columns at a time,
// so that global memory is read in whole sectors and each value only once.

#pragma once

#include <cstdint>

#include "kernels/cuda/svm/tile.cuh"

namespace ballast::kernels::cuda::svm {

class DoubleTile {
 public:
  using Real = double;
  static constexpr int kBlocksPerProcessor = 1;

  __device__ DoubleTile(const DeviceRows& rows, const KernelFunction& kernel, int32_t left)
      : rows_(rows),
        kernel_(kernel),
        values_(static_cast<const double*>(rows.values)),
        left_(left) {}

  template <typename Use>
  __device__ __forceinline__ void Compute(int32_t right, const Use& use) const {
    double values[kLeft][kRight];
    const bool distance = kernel_.kind == KernelKind::kRbf;
    if (kernel_.kind == KernelKind::kPrecomputed) {
      ForEachCell<kRight>([&](int i, int j) {
        const int64_t serial = __ldg(values_ + FromLane(right, RightInTile(j)) * rows_.pitch);
        values[i][j] = __ldg(values_ + FromLane(left_, LeftInTile(i)) * rows_.pitch + serial);
      });
    } else if (distance) {
      DenseProducts<true>(right, values);
    } else {
      DenseProducts<false>(right, values);
    }
#pragma unroll
    for (int first = 0; first < kRight; first += 2) {
      Strip<double> strip;
      if (distance) {  // Inlined, the strip's exponentials overlap.
        ForEachCell<2>(
            [&](int i, int j) { strip[i][j] = exp(-kernel_.gamma * values[i][first + j]); });
      } else {
        ForEachCell<2>(
            [&](int i, int j) { strip[i][j] = KernelValue(kernel_, values[i][first + j]); });
      }
      use(first, strip);
    }
  }

 private:
  static constexpr int kColumns = 8;
  // The left rows and then the right ones. The padding spreads the rows over the banks.
  using Stage = double[2][kTile][kColumns + 1];

  __device__ static Stage& OwnStage() {
    __shared__ Stage stages[kTileWarps];
    return stages[Warp()];
  }

  template <bool kDistance>
  __device__ __forceinline__ void DenseProducts(int32_t right,
                                                double (&sums)[kLeft][kRight]) const {
    Stage& stage = OwnStage();
    ForEachCell<kRight>([&](int i, int j) { sums[i][j] = 0; });
#pragma unroll 1
    for (int64_t first = 0; first < rows_.columns; first += kColumns) {
      const int own = Lane() % kColumns;
      const int64_t column = min(first + own, rows_.columns - 1);
      __syncwarp();
#pragma unroll
      for (int part = 0; part < kColumns; ++part) {
        const int row = part * (kWarp / kColumns) + Lane() / kColumns;
        stage[0][row][own] = __ldg(values_ + FromLane(left_, row) * rows_.pitch + column);
        stage[1][row][own] = __ldg(values_ + FromLane(right, row) * rows_.pitch + column);
      }
      __syncwarp();
      const int count = min(int64_t{kColumns}, rows_.columns - first);
#pragma unroll 2
      for (int c = 0; c < count; ++c) {
        ForEachCell<kRight>([&](int i, int j) {
          const double u = stage[0][LeftInTile(i)][c];
          const double v = stage[1][RightInTile(j)][c];
          sums[i][j] = kDistance ? fma(u - v, u - v, sums[i][j]) : fma(u, v, sums[i][j]);
        });
      }
    }
  }

  const DeviceRows& rows_;
  const KernelFunction& kernel_;
  const double* values_;
  int32_t left_;
};

}  // namespace ballast::kernels::cuda::svm
