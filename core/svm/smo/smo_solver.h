// The outer loop: solves any number of dual problems over one matrix, in batches on a device.

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"

#include "base/progress.h"
#include "core/svm/precision.h"
#include "core/svm/smo/convergence.h"
#include "core/svm/smo/large_problem.h"
#include "core/svm/smo/rounds.h"
#include "core/svm/smo/warm_start.h"
#include "core/svm/train.h"
#include "kernels/device.h"
#include "kernels/matrix.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// What is known of a problem before its variables are written out.
struct ProblemOutline {
  kernels::KernelFunction kernel;  // Of the solver's kind.
  int32_t variables = 0;
  int32_t split = 0;  // As in kernels::DualProblem, and 0 in all of a set's problems or in none.
  Magnitudes magnitudes;  // Their length is that of the bounds, which no solution exceeds.
  bool from_zero = true;  // Whether every coefficient may start at 0.
  // Whether the level decides on which side rows fall, with the free ones right on it. It does in
  // all of a set's problems or in none.
  bool level_is_boundary = false;
  // For one that starts from zero: an earlier problem to start from instead, as in WarmStart.
  std::optional<int64_t> after;
};

// Every number is finite. The spans last for the call that gets them.
struct Solution {
  std::span<const kernels::DualVariable> variables;
  std::span<const double> coefficients;
  // For each side, the mean gradient of the coefficients between their bounds, or else the middle
  // of its range. A level that is a boundary is lowered until neither the gap nor rounding can put
  // a row below it whose coefficient is under its bound.
  std::array<double, 2> levels = {};
  double objective = 0;
  double gap = 0;
  int64_t steps = 0;
  int64_t rounds = 0;
  bool converged = true;
  kernels::Precision precision = kernels::Precision::kFloat32;
};

// Only one batch's variables exist at a time.
struct ProblemSet {
  std::vector<ProblemOutline> outlines;
  // May be called from several threads. `start` holds zeros to overwrite, unless it is from zero.
  std::function<void(int64_t problem, std::span<kernels::DualVariable> variables,
                     std::span<double> start)>
      write;
  // Called once for each problem, from several threads.
  std::function<void(int64_t problem, const Solution& solution)> take;
  // Device memory that must be free beside the rows for what the caller will Evaluate.
  int64_t evaluation_bytes = 0;
};

// Keeps the rows on the device from one call to the next.
class Solver {
 public:
  // The rows are those of `parts`, stacked. Uses the options' kind of kernel, tolerance, limits and
  // on_gap. What all three refer to must outlive this.
  Solver(kernels::Context& context, std::span<const kernels::MatrixView> parts,
         const TrainOptions& options);
  Solver(kernels::Context& context, const kernels::MatrixView& matrix, const TrainOptions& options)
      : Solver(context, {&matrix, 1}, options) {}

  kernels::Context& context() const { return context_; }
  const kernels::SvmRows& rows() const { return rows_; }

  // Errors are those of Train in train.h.
  absl::Status Solve(const ProblemSet& problems, const Progress& progress);

  // Solve leaves the rows in the widest precision that it needed. Narrower solutions are evaluated
  // faster after this.
  absl::Status Load(kernels::Precision precision);

  // As in kernels::ResidentRows, for terms that are solutions from the last Solve.
  absl::Status Evaluate(const kernels::Expansion& expansion, std::span<double> sums);

 private:
  // The problems that need one precision, in their order.
  struct Pass {
    kernels::Precision precision;
    std::vector<int64_t> problems;
    kernels::SvmFootprint footprint;
  };

  // A solution that later problems start from.
  struct WarmSource {
    int dependents = 0;  // That have yet to start.
    kernels::Precision precision = kernels::Precision::kFloat32;
    std::optional<WarmStart> start;
  };

  absl::StatusOr<std::vector<Pass>> PlanPasses(const ProblemSet& problems) const;
  // As many of the `waiting` problems as can be solved together.
  std::span<const int64_t> NextBatch(const ProblemSet& problems, std::span<const int64_t> waiting,
                                     const kernels::SvmFootprint& footprint) const;
  absl::StatusOr<kernels::DualProblems> Write(const ProblemSet& problems,
                                              std::span<const int64_t> chosen, RoundRunner& runner,
                                              const Progress& progress);
  absl::Status SolveBatch(const ProblemSet& problems, std::span<const int64_t> chosen,
                          const Progress& progress);
  // Solves further the problems whose level is a boundary, until their gap is small beside it.
  absl::Status RefineBoundaries(RoundRunner& runner, kernels::DualProblems& batch,
                                std::span<Convergence> convergences,
                                const Progress& progress) const;
  absl::StatusOr<Solution> Summarize(const ProblemOutline& outline, kernels::DualProblems& batch,
                                     int problem, const Convergence& convergence) const;

  kernels::Context& context_;
  const TrainOptions& options_;
  const Convergence::Clock::time_point start_ = Convergence::Clock::now();
  const kernels::SvmRows rows_;
  const Accuracy accuracy_;
  LargeSizes sizes_;
  kernels::Precision precision_ = kernels::Precision::kFloat32;  // Of resident_.
  std::unique_ptr<kernels::ResidentRows> resident_;
  std::map<int64_t, WarmSource> warm_sources_;  // By problem.
};

// ResourceExhausted, with both sizes, if `work` needs more `bytes` than the context may use.
absl::Status CheckBudget(const kernels::Context& context, const char* work, int64_t bytes);

}  // namespace ballast::svm
