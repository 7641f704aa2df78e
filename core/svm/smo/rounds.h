// Moving batches of dual problems towards their solutions, on a device that holds their rows.

#pragma once

#include <cstdint>
#include <span>

#include "absl/status/status.h"

#include "base/progress.h"
#include "core/svm/smo/convergence.h"
#include "core/svm/train.h"
#include "kernels/device.h"
#include "kernels/launch_size.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

class RoundRunner {
 public:
  // Each term adds its weight times its kernel value to the sum of each target.
  struct Sums {
    kernels::KernelFunction kernel;
    std::span<const int32_t> terms;  // These two are row numbers.
    std::span<const int32_t> targets;
    std::span<const double> weights;
    std::span<double> sums;
  };

  // All three must outlive this. The time limit counts from `start`. Between two chances to stop,
  // the device is asked for at most about `values_at_once` kernel values, fewer if it proves slow,
  // or for one problem's round.
  RoundRunner(kernels::Context& context, kernels::ResidentRows& rows, const SolverOptions& options,
              SolverClock::time_point start, double values_at_once)
      : context_(context),
        rows_(rows),
        options_(options),
        start_(start),
        values_at_once_(values_at_once),
        round_values_(values_at_once),
        sum_values_(values_at_once) {}

  kernels::Context& context() const { return context_; }
  const SolverOptions& options() const { return options_; }
  Convergence NewConvergence(int64_t variables) const { return {variables, options_, start_}; }

  // Runs rounds until every problem, each with its own Convergence, has ended. The batch then holds
  // the coefficients and gradients that were reached.
  absl::Status Run(kernels::DualProblems& batch, std::span<Convergence> convergences,
                   const Progress& progress);

  // Computes the batch's gradients from its coefficients alone.
  absl::Status FindGradients(kernels::DualProblems& batch, const Progress& progress);

  absl::Status Add(std::span<const Sums> all, const Progress& progress);

 private:
  // Takes each of the `active` problems through one round, a few at a time.
  absl::Status Round(const kernels::DualProblems& batch, kernels::DualBatch& running,
                     std::span<const int32_t> active, double tolerance,
                     std::span<kernels::DualState> found, const Progress& stop);

  kernels::Context& context_;
  kernels::ResidentRows& rows_;
  const SolverOptions& options_;
  SolverClock::time_point start_;
  double values_at_once_;
  kernels::LaunchSize round_values_;
  kernels::LaunchSize sum_values_;
  double queued_values_ = 0;  // Of the round that the device may still be working on.
};

}  // namespace ballast::svm
