// A warp's tile of kernel values: 32 left rows against 32 right rows, both named by row number.
//
// Lane 4g + t holds the left rows g + 8i (i < 4) against the right rows 8(j / 2) + 2t + j % 2
// (j < 8), which is how tensor cores leave their results. Operands come straight from the cache.
//
// A tile is made for its left rows, and then computed against any number of right rows: each lane
// names one row of either side. Compute calls `use(j, strip)` for each even j.

#pragma once

#include "kernels/cuda/svm/block.cuh"
#include "kernels/cuda/svm/launch.h"

namespace ballast::kernels::cuda::svm {

inline constexpr int kLeft = 4;
inline constexpr int kRight = 8;
// A block that makes tiles has this many warps.
inline constexpr int kTileWarps = 8;

__device__ inline int LeftInTile(int i) { return Lane() / 4 + 8 * i; }
__device__ inline int RightInTile(int j) { return 8 * (j / 2) + 2 * (Lane() % 4) + j % 2; }

template <typename Real>
__device__ __noinline__ Real KernelValue(const KernelFunction& kernel, Real product) {
  return ApplyKernel(kernel, product);
}

template <int kColumns, typename Function>
__device__ __forceinline__ void ForEachCell(const Function& function) {
#pragma unroll
  for (int i = 0; i < kLeft; ++i) {
#pragma unroll
    for (int j = 0; j < kColumns; ++j) function(i, j);
  }
}

// The values of a lane's left rows against the right rows j and j + 1.
template <typename Real>
using Strip = Real[kLeft][2];

// Weighs one tile's kernel values, and adds them up for each left row. A lane adds its 8 products
// in the tile's precision, and all longer sums are doubles.
template <typename Real>
class TileProducts {
 public:
  // `own_weight` is that of the lane's own right row.
  __device__ explicit TileProducts(Real own_weight) : own_weight_(own_weight) {}

  __device__ __forceinline__ void Add(int first_j, const Strip<Real>& values) {
    const Real weight[2] = {FromLane(own_weight_, RightInTile(first_j)),
                            FromLane(own_weight_, RightInTile(first_j + 1))};
    ForEachCell<2>(
        [&](int i, int j) { products_[i] = fma(weight[j], values[i][j], products_[i]); });
  }

  __device__ __forceinline__ void AddTo(double (&sums)[kLeft]) const {
#pragma unroll
    for (int i = 0; i < kLeft; ++i) sums[i] += products_[i];
  }

 private:
  const Real own_weight_;
  Real products_[kLeft] = {};
};

}  // namespace ballast::kernels::cuda::svm
