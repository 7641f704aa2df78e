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
#include "core/svm/precision.h"
#include "core/svm/smo/convergence.h"
#include "core/svm/smo/large_problem.h"
#include "core/svm/smo/rounds.h"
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

  absl::Status Load(kernels::Precision precision);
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

  const SolverOptions& options_;
  const SolverClock::time_point start_;
  const kernels::SvmRows rows_;
  const Accuracy accuracy_;
  LargeSizes sizes_;
  kernels::Precision precision_ = kernels::Precision::kFloat32;  // Of resident_.
  std::unique_ptr<kernels::ResidentRows> resident_;
  std::map<int64_t, WarmSource> warm_sources_;  // By problem.
};

}  // namespace ballast::svm
