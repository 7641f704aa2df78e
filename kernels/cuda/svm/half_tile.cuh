// Kernel values on tensor cores.
//
// A value is unit x (high + low), where high is whole and |low| <= 1/2, and the unit is a
// power of two that makes no row's high parts longer than 2048. A chunk of a row is 32 high halves,
// then 32 low. Every partial sum of high.high' - |high|^2 / 2 - |high'|^2 / 2 is then a multiple of
// 1/2 within 2^23, so the tensor cores compute it exactly, and the part of the norm expansion that
// cancels has no error. The three products with a low part are 2^11 times smaller, and have their
// own sum. What is left is the rounding of low, at most 2^-23 of the radius in each column. Where
// every low is 0, the layout is kWholeHalves, and one product does. Rows of a single chunk are
// kNarrowHalves: the left ones then stay in registers.

#pragma once

#include <cstdint>
#include <numbers>

#include "kernels/cuda/svm/tile.cuh"

namespace ballast::kernels::cuda::svm {

// Where a chunk keeps a column. A lane loads 8 halves, of which the first product takes 4.
__device__ inline int PlaceInChunk(int column) {
  return column % 16 / 4 * 8 + column / 16 * 4 + column % 4;
}

// Adds the products of 16 columns, of the left rows i and i + 1.
__device__ __forceinline__ void Multiply(Strip<float>& sums, int i, uint2 upper, uint2 lower,
                                         uint2 right) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, "
      "{%0,%1,%2,%3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, "
      "{%0,%1,%2,%3};"
#endif
      : "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i + 1][0]), "+f"(sums[i + 1][1])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(right.x), "r"(right.y));
}

// Adds the products of one part of a chunk, or of its first 16 columns.
template <int kColumns>
__device__ __forceinline__ void Multiply(Strip<float>& sums, const uint4 (&left)[kLeft],
                                         uint4 right) {
#pragma unroll
  for (int i = 0; i < kLeft; i += 2) {
    const uint4 upper = left[i];
    const uint4 lower = left[i + 1];
    Multiply(sums, i, {upper.x, upper.y}, {lower.x, lower.y}, {right.x, right.y});
    if (kColumns < kChunk) continue;
    Multiply(sums, i, {upper.z, upper.w}, {lower.z, lower.w}, {right.z, right.w});
  }
}

template <Layout kLayout>
class HalfTile {
 public:
  using Real = float;
  static constexpr int kBlocksPerProcessor = 2;

  __device__ HalfTile(const DeviceRows& rows, const KernelFunction& kernel, int32_t left)
      : rows_(rows), kernel_(kernel), is_rbf_(kernel.kind == KernelKind::kRbf) {
    const double area = rows.unit * rows.unit;
    scale_ = is_rbf_ ? 2 * std::numbers::log2e * kernel.gamma * area : area;
#pragma unroll
    for (int i = 0; i < kLeft; ++i) {
      left_[i] = FromLane(left, LeftInTile(i));
      left_norms_[i] = __ldg(rows.half_norms + left_[i]);
    }
    if (kNarrow) narrow_ = LoadLeft(0);
  }

  template <typename Use>
  __device__ __forceinline__ void Compute(int32_t right, const Use& use) const {
    if constexpr (!kNarrow) {
      ComputeWide(right, use);
    } else if (!is_rbf_) {
      ComputeNarrow<kChunk, false>(right, use);
    } else if (rows_.columns > kChunk / 2) {
      ComputeNarrow<kChunk, true>(right, use);
    } else {
      ComputeNarrow<kChunk / 2, true>(right, use);
    }
  }

  // These are the parts of Compute, for a kernel that fetches the rows itself. A strip's sums are
  // started, given every chunk, and finished.
  struct LeftChunk {
    uint4 high[kLeft];
    uint4 low[kLeft];
  };

  struct Sums {
    Strip<float> exact;
    Strip<float> rest;
  };

  // `norm` is that of the lane's own right row.
  __device__ __forceinline__ Sums Start(int strip, float2 norm) const {
    Sums sums;
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      const float high = FromLane(norm.x, RightInTile(2 * strip + j));
      const float low = kSplit ? FromLane(norm.y, RightInTile(2 * strip + j)) : 0;
#pragma unroll
      for (int i = 0; i < kLeft; ++i) {
        sums.exact[i][j] = -left_norms_[i].x - high;
        sums.rest[i][j] = -left_norms_[i].y - low;
      }
    }
    return sums;
  }

  // The low parts are ignored if the rows are whole.
  template <int kColumns>
  static __device__ __forceinline__ void Add(const LeftChunk& left, uint4 high, uint4 low,
                                             Sums& sums) {
    Multiply<kColumns>(sums.exact, left.high, high);
    if (!kSplit) return;
    Multiply<kColumns>(sums.rest, left.low, high);
    Multiply<kColumns>(sums.rest, left.high, low);
    Multiply<kColumns>(sums.rest, left.low, low);
  }

  template <typename Use>
  __device__ __forceinline__ void Finish(int strip, const Sums& sums, const Use& use) const {
    is_rbf_ ? FinishAs<true>(strip, sums, use) : FinishAs<false>(strip, sums, use);
  }

 private:
  static constexpr bool kNarrow = kLayout == Layout::kNarrowHalves;
  static constexpr bool kSplit = kLayout != Layout::kWholeHalves;
  static constexpr int kStrips = kRight / 2;
  static constexpr int kLoadsPerPart = 4;  // Of 16 bytes, one by each lane of a quad.

  __device__ const uint4* Chunk(int32_t row, int chunk) const {
    const uint32_t loads_per_row = kNarrow ? 2 * kLoadsPerPart : rows_.pitch / 4;
    return static_cast<const uint4*>(rows_.values) + (chunk * 2 * kLoadsPerPart + Lane() % 4) +
           uint64_t{loads_per_row} * static_cast<uint32_t>(row);
  }

  __device__ __forceinline__ LeftChunk LoadLeft(int chunk) const {
    LeftChunk left;
#pragma unroll
    for (int i = 0; i < kLeft; ++i) {
      left.high[i] = __ldg(Chunk(left_[i], chunk));
      left.low[i] = kSplit ? __ldg(Chunk(left_[i], chunk) + kLoadsPerPart) : uint4{};
    }
    return left;
  }

  template <int kColumns>
  static __device__ __forceinline__ void Add(const LeftChunk& left, const uint4* right,
                                             Sums& sums) {
    Add<kColumns>(left, __ldg(right), kSplit ? __ldg(right + kLoadsPerPart) : uint4{}, sums);
  }

  template <bool kRbf, typename Use>
  __device__ __forceinline__ void FinishAs(int strip, const Sums& sums, const Use& use) const {
    Strip<float> values;
    ForEachCell<2>([&](int i, int j) {
      float& value = values[i][j];
      value = scale_ * (kSplit ? sums.exact[i][j] + sums.rest[i][j] : sums.exact[i][j]);
      if (kRbf) {
        asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
      } else if (kernel_.kind != KernelKind::kLinear) {
        value = KernelValue(kernel_, value);
      }
    });
    use(2 * strip, values);
  }

  template <int kColumns, bool kRbf, typename Use>
  __device__ __forceinline__ void ComputeNarrow(int32_t right, const Use& use) const {
    const float2 norm = __ldg(rows_.half_norms + right);
#pragma unroll(kRbf ? kStrips : 1)
    for (int strip = 0; strip < kStrips; ++strip) {
      Sums sums = Start(strip, norm);
      Add<kColumns>(narrow_, Chunk(FromLane(right, LeftInTile(strip)), 0), sums);
      FinishAs<kRbf>(strip, sums, use);
    }
  }

  // With two sums for each value, registers hold only half of the strips at once.
  template <typename Use>
  __device__ __forceinline__ void ComputeWide(int32_t right, const Use& use) const {
    constexpr int kAtOnce = kSplit ? kStrips / 2 : kStrips;
    const float2 norm = __ldg(rows_.half_norms + right);
    const int chunks = rows_.pitch / kChunk;
#pragma unroll 1
    for (int first = 0; first < kStrips; first += kAtOnce) {
      Sums sums[kAtOnce];
      int32_t others[kAtOnce];
#pragma unroll
      for (int s = 0; s < kAtOnce; ++s) {
        sums[s] = Start(first + s, norm);
        others[s] = FromLane(right, LeftInTile(first + s));
      }
#pragma unroll(kSplit ? 1 : 2)
      for (int chunk = 0; chunk < chunks; ++chunk) {
        const LeftChunk left = LoadLeft(chunk);
#pragma unroll
        for (int s = 0; s < kAtOnce; ++s) Add<kChunk>(left, Chunk(others[s], chunk), sums[s]);
      }
#pragma unroll
      for (int s = 0; s < kAtOnce; ++s) {
        Finish(first + s, sums[s], use);
      }
    }
  }

  const DeviceRows& rows_;
  const KernelFunction& kernel_;
  const bool is_rbf_;
  float scale_;  // From a sum to a base-2 exponent, or to a dot product.
  int32_t left_[kLeft];
  float2 left_norms_[kLeft];
  LeftChunk narrow_;
};

}  // namespace ballast::kernels::cuda::svm
