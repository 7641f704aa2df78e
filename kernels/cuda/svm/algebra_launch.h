// The kernels behind kernels/svm/algebra/algebra.h. Each function queues its kernel and returns.

#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/svm/kernel_function.h"

namespace ballast::kernels::cuda::svm {

// Dense rows of floats or doubles, or sparse rows of doubles.
struct StoredMatrix {
  const void* values;
  bool floats;
  int64_t columns;
  int64_t pitch;  // Dense only.
  // Sparse only, and otherwise null:
  const int64_t* starts;
  const int32_t* value_columns;
};

struct DeviceBlock {
  double* values;
  int64_t rows;
  int64_t columns;
  int64_t pitch;
};

// Sets each of `count` products to `factor` times the dot product of its row with `weights`, or
// with `adds` adds that. The rows are those of `list`, or the first ones if it is null.
void DotRows(cudaStream_t stream, const StoredMatrix& matrix, const int32_t* list, int64_t count,
             const double* weights, double factor, bool adds, double* products);

// Sums the listed dense rows, times their coefficients, in segments of `segment_rows`. The sums are
// written column by column.
void SumDenseSegments(cudaStream_t stream, const StoredMatrix& matrix, const int32_t* list,
                      int64_t count, int64_t segment_rows, const double* coefficients,
                      double* segment_sums);

// Adds up each column's segments. If `first_segments` is null, each column has `segments_each`.
void AddUpSegments(cudaStream_t stream, const double* segment_sums, const int64_t* first_segments,
                   int64_t segments_each, int64_t columns, double* sums);

// Adds each value to the place that `list` gives for it. No place is listed twice.
void Scatter(cudaStream_t stream, const int32_t* list, int64_t count, const double* values,
             double* to);

// The next two do what DataMatrix::KernelValues and Algebra::Multiply describe.
void FillKernelValues(cudaStream_t stream, const StoredMatrix& matrix, const KernelFunction& kernel,
                      int64_t first_right, const double* scales, const DeviceBlock& result);
void MultiplyBlocks(cudaStream_t stream, const DeviceBlock& left, const DeviceBlock& right,
                    double factor, bool adds, bool lower_only, const DeviceBlock& result);

}  // namespace ballast::kernels::cuda::svm
