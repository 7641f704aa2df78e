// The solver for every type and kernel. It takes batches of dual problems through rounds of
// sequential minimal optimisation on a device.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"

#include "base/progress.h"
#include "core/svm/smo/convergence.h"
#include "core/svm/smo/large_problem.h"
#include "core/svm/smo/rounds.h"
#include "core/svm/smo/solver_rows.h"
#include "core/svm/smo/warm_start.h"
#include "core/svm/solver.h"
#include "core/svm/train.h"
#include "kernels/device.h"
#include "kernels/matrix.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

// It suits every job.
extern const SolverKind kSmoSolver;

// Keeps the rows on the device from one call to the next.
class SmoSolver final : public Solver {
 public:
  // The limit on time counts from `start`.
  SmoSolver(kernels::Context& context, const SolverJob& job,
            SolverClock::time_point start = SolverClock::now());

  absl::Status Solve(const ProblemSet& problems, const Progress& progress) override;
  absl::Status Decide(const Fit& fit, std::span<const int32_t> rows, const Progress& progress,
                      const UseDecisions& use) override;

 private:
  // The problems that need one form of the rows, in their order.
  struct Pass {
    std::vector<int64_t> problems;
    kernels::SvmFootprint footprint;
  };

  // A solution that later problems start from.
  struct WarmSource {
    int dependents = 0;  // That have yet to start.
    RowForm form;
    std::optional<WarmStart> start;
  };

  absl::StatusOr<RowForm> FormFor(const ProblemOutline& outline);
  // Returns whether the estimate of a problem's noise does not vouch for that form.
  bool IsTrial(const ProblemOutline& outline, const RowForm& form);
  absl::StatusOr<std::map<RowForm, Pass>> PlanPasses(const ProblemSet& problems);
  absl::StatusOr<RoundRunner> RunnerOn(const RowForm& form);
  // As many of the `waiting` problems as can be solved together.
  std::span<const int64_t> NextBatch(const ProblemSet& problems, std::span<const int64_t> waiting,
                                     const kernels::SvmFootprint& footprint) const;
  absl::StatusOr<kernels::DualProblems> Write(const ProblemSet& problems,
                                              std::span<const int64_t> chosen, RoundRunner& runner,
                                              const Progress& progress);
  absl::Status SolveBatch(const ProblemSet& problems, std::span<const int64_t> chosen,
                          const RowForm& form, const Progress& progress);
  // Solves a large problem in a `form` that may be too coarse for it, and finishes it in float64 if
  // that proves so. Returns the form of its solution.
  absl::StatusOr<RowForm> SolveOnTrial(const RowForm& form, kernels::DualProblems& problem,
                                       Convergence& convergence, const Progress& progress);
  // Solves further the problems whose level is a boundary, until their gap is small beside it.
  absl::Status RefineBoundaries(RoundRunner& runner, kernels::DualProblems& batch,
                                std::span<Convergence> convergences,
                                const Progress& progress) const;
  absl::StatusOr<Solution> Summarize(const ProblemOutline& outline, const RowForm& form,
                                     kernels::DualProblems& batch, int problem,
                                     const Convergence& convergence) const;

  const SolverOptions& options_;
  const SolverClock::time_point start_;
  SolverRows rows_;
  LargeSizes sizes_;
  std::map<int64_t, WarmSource> warm_sources_;  // By problem.
};

}  // namespace ballast::svm
