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

// half_tile.cuh, double_tile.cuh and sparse_values.cu describe them.
enum class Layout { kNarrowHalves, kWholeHalves, kSplitHalves, kDoubles, kSparse };

// Kernel values, and the weights that multiply them, are floats or else doubles.
constexpr bool UsesFloats(Layout layout) {
  return layout != Layout::kDoubles && layout != Layout::kSparse;
}

struct DeviceRows {
  Layout layout;
  int32_t processors;    // Of their GPU.
  int32_t shared_bytes;  // The most that a block of that GPU may have.
  void* values;
  // Dense rows:
  int64_t columns;
  int64_t pitch;  // In values.
  // Halves:
  double unit;
  bool distances;      // This says whether the kernel is RBF.
  float2* half_norms;  // |high|^2 / 2, and the rest of |row|^2 / 2; zeros but for RBF.
  // Sparse rows:
  int64_t* starts;
  int32_t* value_columns;
  double* norms;  // Squared lengths.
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

// The `count` tasks that `which` lists, or if it is null the first `count`.
struct SumTasks {
  constexpr const SumTask& operator[](int i) const { return all[which == nullptr ? i : which[i]]; }

  const SumTask* all;
  const int32_t* which;
  int32_t count;
  int32_t most_targets;
  // This says whether a sum's last bits may depend on how many targets its task has.
  bool any_order;
};

struct DeviceProblem {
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
  uint64_t candidates[2][kSetCapacity];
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
  DeviceProblem* problems;
  SumTask* updates;
  void* set_kernels;  // set_pitch x set_pitch values.

  int32_t set_pitch;  // A multiple of kTile.
  int32_t largest_problem;
  bool two_sided;
  // The problems that the kernels below work on.
  const int32_t* active;
  int32_t active_count;
};

// Where and how a kernel is queued.
struct Launcher {
  cudaStream_t stream;
  int32_t processors;  // A kernel that keeps its blocks in place may take this many.
  // This says whether no other stream has a problem in the same round. Only then does a kernel take
  // up multiprocessors that it merely waits on, or that only read ahead.
  bool is_alone = true;
  int priority = 0;  // As in CUDA, a lower number goes first.
};

// Turns `count` rows of floats, from `first` on, into halves, in place. Sets `inexact` unless
// kWholeHalves holds them.
void SplitRows(cudaStream_t stream, const DeviceRows& rows, int64_t first, int64_t count,
               int32_t* inexact);

// Fills in `norms` for `count` sparse rows, from `first` on.
void FindSparseNorms(cudaStream_t stream, const DeviceRows& rows, int64_t first, int64_t count);

void AddSums(const Launcher& launcher, const DeviceRows& rows, const SumTasks& tasks);

// For AddSums, which tries them first. Each returns false, and queues nothing, unless both the GPU
// and the rows suit it.
bool AddSumsOfLongRows(const Launcher& launcher, const DeviceRows& rows, const SumTasks& tasks);
bool AddSumsOnHopper(const Launcher& launcher, const DeviceRows& rows, const SumTasks& tasks);

// Sets up the first `count` problems. Unless they start `from_zero`, the batch already holds their
// coefficients and gradients.
void StartProblems(cudaStream_t stream, const DeviceBatch& batch, const DualProblem* specs,
                   int count, bool from_zero);

// The Align and Choose of kernels/svm/round.h. Writes the state of each active problem to `found`.
void ChooseSets(const Launcher& launcher, const DeviceBatch& batch, double tolerance,
                DualState* found);

void ComputeSetKernels(const Launcher& launcher, const DeviceRows& rows, const DeviceBatch& batch);

// What AddSums and ComputeSetKernels do with sparse rows.
void AddSparseSums(cudaStream_t stream, const DeviceRows& rows, const SumTasks& tasks);
void ComputeSparseSetKernels(cudaStream_t stream, const DeviceRows& rows, const DeviceBatch& batch);

// The Solve of kernels/svm/round.h. Leaves the Update in `batch.updates`.
void SolveSets(const Launcher& launcher, const DeviceRows& rows, const DeviceBatch& batch);

}  // namespace ballast::kernels::cuda::svm
