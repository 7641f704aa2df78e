// Products of matrices and vectors in float64.
//
// A warp takes the dot product of one row. For a product of two matrices, a block of 16 x 16
// threads makes a tile of 128 x 128 results, of which thread (x, y) holds the rows y + 16 i against
// the columns x + 16 j. Both operands pass through shared memory, 8 columns at a time, and the next
// 8 are fetched meanwhile.

#include "base/arithmetic.h"
#include "kernels/cuda/svm/algebra_launch.h"
#include "kernels/cuda/svm/block.cuh"
#include "kernels/svm/rows.h"

namespace ballast::kernels::cuda::svm {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;
constexpr int kSide = 16;
constexpr int kOwn = 8;
constexpr int kProductTile = kSide * kOwn;
constexpr int kDepth = 8;

__device__ int64_t ThreadNumber() { return int64_t{blockIdx.x} * kThreads + threadIdx.x; }

__device__ double ValueAt(const StoredMatrix& matrix, int64_t at) {
  return matrix.floats ? static_cast<const float*>(matrix.values)[at]
                       : static_cast<const double*>(matrix.values)[at];
}

__global__ void DotRowsKernel(StoredMatrix matrix, const int32_t* list, int64_t count,
                              const double* weights, double factor, bool adds, double* products) {
  const int64_t i = ThreadNumber() / kWarp;
  if (i >= count) return;
  const int64_t row = list == nullptr ? i : list[i];
  double sum = 0;
  if (matrix.starts == nullptr) {
    for (int64_t c = Lane(); c < matrix.columns; c += kWarp) {
      sum = fma(ValueAt(matrix, row * matrix.pitch + c), weights[c], sum);
    }
  } else {
    const auto* values = static_cast<const double*>(matrix.values);
    for (int64_t at = matrix.starts[row] + Lane(); at < matrix.starts[row + 1]; at += kWarp) {
      sum = fma(values[at], weights[matrix.value_columns[at]], sum);
    }
  }
  sum = SumOfLanes(sum);
  if (Lane() == 0) products[i] = factor * sum + (adds ? products[i] : 0);
}

// A block has one segment and a warp's width of columns. Its warps take the rows in turn.
__global__ void SumDenseSegmentsKernel(StoredMatrix matrix, const int32_t* list, int64_t count,
                                       int64_t segment_rows, const double* coefficients,
                                       double* segment_sums) {
  __shared__ double parts[kWarps][kWarp];
  const int64_t column = int64_t{blockIdx.x} * kWarp + Lane();
  const int64_t first = blockIdx.y * segment_rows;
  const int64_t end = column < matrix.columns ? min(first + segment_rows, count) : 0;
  double sum = 0;
#pragma unroll 4
  for (int64_t i = first + Warp(); i < end; i += kWarps) {
    sum = fma(ValueAt(matrix, list[i] * matrix.pitch + column), coefficients[i], sum);
  }
  parts[Warp()][Lane()] = sum;
  __syncthreads();
  if (Warp() != 0 || column >= matrix.columns) return;
  for (int warp = 1; warp < kWarps; ++warp) sum += parts[warp][Lane()];
  segment_sums[column * gridDim.y + blockIdx.y] = sum;
}

__global__ void AddUpSegmentsKernel(const double* segment_sums, const int64_t* first_segments,
                                    int64_t segments_each, int64_t columns, double* sums) {
  const int64_t column = ThreadNumber();
  if (column >= columns) return;
  const int64_t first = first_segments ? first_segments[column] : column * segments_each;
  const int64_t end = first_segments ? first_segments[column + 1] : first + segments_each;
  double sum = 0;
  for (int64_t segment = first; segment < end; ++segment) sum += segment_sums[segment];
  sums[column] = sum;
}

__global__ void ScatterKernel(const int32_t* list, int64_t count, const double* values,
                              double* to) {
  if (const int64_t i = ThreadNumber(); i < count) to[list[i]] += values[i];
}

// A block makes 16 x 16 values. The few right rows of a warp's 4 x 8 share most of their loads.
__global__ void KernelValuesKernel(StoredMatrix matrix, KernelFunction kernel, int64_t first_right,
                                   const double* scales, DeviceBlock result) {
  const int64_t i = int64_t{blockIdx.y} * kSide + Warp() % 2 * 8 + Lane() / 4;
  const int64_t j = int64_t{blockIdx.x} * kSide + Warp() / 2 * 4 + Lane() % 4;
  if (i >= result.rows || j >= result.columns) return;
  const bool distance = kernel.kind == KernelKind::kRbf;
  double product = 0;
  if (matrix.starts != nullptr) {
    product = MergeRows(matrix.starts, matrix.value_columns,
                        static_cast<const double*>(matrix.values), i, first_right + j, distance);
  } else {
    for (int64_t c = 0; c < matrix.columns; ++c) {
      const double u = ValueAt(matrix, i * matrix.pitch + c);
      const double v = ValueAt(matrix, (first_right + j) * matrix.pitch + c);
      product = distance ? fma(u - v, u - v, product) : fma(u, v, product);
    }
  }
  result.values[i * result.pitch + j] = scales[j] * ApplyKernel(kernel, product);
}

__global__ void __launch_bounds__(kThreads, 1)
    MultiplyKernel(DeviceBlock left, DeviceBlock right, double factor, bool adds, bool lower_only,
                   DeviceBlock result) {
  if (lower_only && blockIdx.x > blockIdx.y) return;
  constexpr int kFetched = kProductTile * kDepth / kThreads;
  __shared__ double tiles[2][2][kDepth][kProductTile + 2];  // By turn, and left or right.
  const int64_t top = int64_t{blockIdx.y} * kProductTile;
  const int64_t side = int64_t{blockIdx.x} * kProductTile;
  const int x = threadIdx.x % kSide;
  const int y = threadIdx.x / kSide;
  const auto fetched_row = [](int f) { return threadIdx.x / kDepth + f * (kThreads / kDepth); };
  double fetched[2][kFetched];
  const auto fetch = [&](int64_t first) {
    const int64_t k = first + threadIdx.x % kDepth;
    const auto at = [&](const DeviceBlock& block, int64_t row) {
      return row < block.rows && k < block.columns ? block.values[row * block.pitch + k] : 0;
    };
#pragma unroll
    for (int f = 0; f < kFetched; ++f) {
      fetched[0][f] = at(left, top + fetched_row(f));
      fetched[1][f] = at(right, side + fetched_row(f));
    }
  };

  double sums[kOwn][kOwn] = {};
  fetch(0);
  for (int64_t first = 0; first < left.columns; first += kDepth) {
    auto& tile = tiles[first / kDepth % 2];
#pragma unroll
    for (int f = 0; f < kFetched; ++f) {
      tile[0][threadIdx.x % kDepth][fetched_row(f)] = fetched[0][f];
      tile[1][threadIdx.x % kDepth][fetched_row(f)] = fetched[1][f];
    }
    __syncthreads();
    fetch(first + kDepth);
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
#pragma unroll
      for (int i = 0; i < kOwn; ++i) {
#pragma unroll
        for (int j = 0; j < kOwn; ++j) {
          sums[i][j] = fma(tile[0][k][y + kSide * i], tile[1][k][x + kSide * j], sums[i][j]);
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < kOwn; ++i) {
#pragma unroll
    for (int j = 0; j < kOwn; ++j) {
      const int64_t row = top + y + kSide * i;
      const int64_t column = side + x + kSide * j;
      if (row >= result.rows || column >= result.columns) continue;
      double& to = result.values[row * result.pitch + column];
      to = factor * sums[i][j] + (adds ? to : 0);
    }
  }
}

dim3 Tiles(const DeviceBlock& result, int64_t tile) {
  return dim3(CeilDiv(result.columns, tile), CeilDiv(result.rows, tile));
}

}  // namespace

void DotRows(cudaStream_t stream, const StoredMatrix& matrix, const int32_t* list, int64_t count,
             const double* weights, double factor, bool adds, double* products) {
  if (count == 0) return;
  DotRowsKernel<<<CeilDiv(count, kWarps), kThreads, 0, stream>>>(matrix, list, count, weights,
                                                                 factor, adds, products);
}

void SumDenseSegments(cudaStream_t stream, const StoredMatrix& matrix, const int32_t* list,
                      int64_t count, int64_t segment_rows, const double* coefficients,
                      double* segment_sums) {
  const dim3 grid(CeilDiv(matrix.columns, kWarp), CeilDiv(count, segment_rows));
  SumDenseSegmentsKernel<<<grid, kThreads, 0, stream>>>(matrix, list, count, segment_rows,
                                                        coefficients, segment_sums);
}

void AddUpSegments(cudaStream_t stream, const double* segment_sums, const int64_t* first_segments,
                   int64_t segments_each, int64_t columns, double* sums) {
  AddUpSegmentsKernel<<<CeilDiv(columns, kThreads), kThreads, 0, stream>>>(
      segment_sums, first_segments, segments_each, columns, sums);
}

void Scatter(cudaStream_t stream, const int32_t* list, int64_t count, const double* values,
             double* to) {
  ScatterKernel<<<CeilDiv(count, kThreads), kThreads, 0, stream>>>(list, count, values, to);
}

void FillKernelValues(cudaStream_t stream, const StoredMatrix& matrix, const KernelFunction& kernel,
                      int64_t first_right, const double* scales, const DeviceBlock& result) {
  KernelValuesKernel<<<Tiles(result, kSide), kThreads, 0, stream>>>(matrix, kernel, first_right,
                                                                    scales, result);
}

void MultiplyBlocks(cudaStream_t stream, const DeviceBlock& left, const DeviceBlock& right,
                    double factor, bool adds, bool lower_only, const DeviceBlock& result) {
  MultiplyKernel<<<Tiles(result, kProductTile), kThreads, 0, stream>>>(left, right, factor, adds,
                                                                       lower_only, result);
}

}  // namespace ballast::kernels::cuda::svm
