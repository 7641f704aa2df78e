// The solver's state in device memory, and the kernels that work on it. Each function queues its
// kernels and returns.

#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "kernels/svm/kernel_function.h"
#include "kernels/svm/ops.h"
#include "kernels/svm/round.h"

namespace ballast::kernels::cuda::svm {

// The most variables in a working set.
inline constexpr int kSetCapacity = 1024;
// A warp computes the kernel values of this many rows against as many.
inline constexpr int kTile = 32;
// Rows of halves are padded to chunks of this many columns.
inline constexpr int kChunk = 32;

// half_tile.cuh and double_tile.cuh describe them.
enum class Layout { kNarrowHalves, kWholeHalves, kSplitHalves, kDoubles, kSparse };

// Kernel values, and the weights that multiply them, are floats or else doubles.
constexpr bool UsesFloats(Layout layout) {
  return layout != Layout::kDoubles && layout != Layout::kSparse;
}

struct DeviceRows {
  Layout layout;
  void* values;
  // Dense rows:
  int64_t columns;
  int64_t pitch;  // In values.
  // Halves:
  double unit;
  float2* half_norms;  // |high|^2 / 2, and the rest of |row|^2 / 2; zeros but for RBF.
  // Sparse rows:
  const int64_t* starts;
  const int32_t* value_columns;
};

// Adds to each target's sum the terms' kernel values against it, weighted.
struct SumTask {
  KernelFunction kernel;
  const int32_t* targets;
  double* sums;
  const int32_t* terms;
  const void* weights;
  int32_t target_count;
  int32_t term_count;
};

struct Problem {
  DualProblem spec;
  int64_t steps;
  double shift;
  double middle;                   // Of the gradients that define the gap.
  InnerTolerance inner_tolerance;  // Of this round.
  int32_t kept;                    // These start `set`.
  int32_t set_size;                // 0 in a round that finds the problem solved.
  int32_t set[kSetCapacity];
  int32_t set_rows[kSetCapacity];
  int32_t moved_rows[kSetCapacity];
  double moves[kSetCapacity];  // Or floats.
  // For each way and bucket, the keys of the best variable and of a random one, or 0.
  uint64_t nominees[2][kSetCapacity];
  uint64_t samples[2][kSetCapacity];
};

struct DeviceBatch {
  // For each variable:
  const DualVariable* variables;
  int32_t* rows;
  double* coefficients;
  double* gradients;
  uint8_t* eligible;  // Its freedom, or none if it is kept.
  // For each problem:
  Problem* problems;
  SumTask* updates;
  void* set_kernels;  // set_pitch x set_pitch values.

  int32_t set_pitch;  // A multiple of kTile.
  int32_t largest_problem;
  bool two_sided;
  // The problems that the kernels below work on.
  const int32_t* active;
  int32_t active_count;
};

// Turns rows of floats into halves, in place. Sets `inexact` unless kWholeHalves holds them.
void SplitRows(cudaStream_t stream, const DeviceRows& rows, int64_t count, bool distances,
               int32_t* inexact);

// Runs the `count` tasks that `which` lists, or if it is null the first `count`.
void AddSums(cudaStream_t stream, const DeviceRows& rows, const SumTask* tasks,
             const int32_t* which, int count, int64_t most_targets);

// Sets up the first `count` problems. Unless they start `from_zero`, the batch already holds their
// coefficients and gradients.
void StartProblems(cudaStream_t stream, const DeviceBatch& batch, const DualProblem* specs,
                   int count, bool from_zero);

// The Align and Choose of kernels/svm/round.h. Writes the state of each active problem to `found`.
void ChooseSets(cudaStream_t stream, const DeviceBatch& batch, double tolerance, DualState* found);

void ComputeSetKernels(cudaStream_t stream, const DeviceRows& rows, const DeviceBatch& batch);

// The Solve of kernels/svm/round.h. Leaves the Update in `batch.updates`.
void SolveSets(cudaStream_t stream, Layout layout, const DeviceBatch& batch);

}  // namespace ballast::kernels::cuda::svm
