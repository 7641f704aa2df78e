// The outer loop: solves any number of dual problems over one matrix, in batches on a device.

#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/status.h"

#include "base/progress.h"
#include "kernels/device.h"
#include "kernels/matrix.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// What is known of a problem before its variables are written out.
struct ProblemOutline {
  kernels::KernelFunction kernel;  // Of the same kind in every problem.
  int64_t variables = 0;
  double bound_length = 0;  // The Euclidean length of the bounds, which no solution exceeds.
};

// Every number is finite. The spans last for the call that gets them.
struct Solution {
  std::span<const kernels::DualVariable> variables;
  std::span<const double> coefficients;
  // The mean gradient of the coefficients between their bounds, or else the middle of its range.
  double rho = 0;
  double objective = 0;
  double gap = 0;
  int64_t steps = 0;
  int64_t rounds = 0;
};

// Only one batch's variables exist at a time.
struct ProblemSet {
  std::vector<ProblemOutline> outlines;  // At least one.
  // May be called from several threads. Some coefficient must be able to rise, and some to fall.
  std::function<void(int64_t problem, std::span<kernels::DualVariable> variables)> write;
  // Called for each problem in order.
  std::function<void(int64_t problem, const Solution& solution)> take;
};

struct SolverOptions {
  double tolerance = 1e-3;
  // A problem may take the larger of the two, which are LIBSVM's limits.
  int64_t step_limit = 10'000'000;
  int64_t steps_per_variable = 100;
  Progress progress;
};

// Errors are those of Train in train.h.
absl::Status Solve(kernels::Context& context, const kernels::MatrixView& matrix,
                   const ProblemSet& problems, const SolverOptions& options);

// ResourceExhausted, with both sizes, if `work` needs more `bytes` than the context may use.
absl::Status CheckBudget(const kernels::Context& context, const char* work, int64_t bytes);

}  // namespace ballast::svm
