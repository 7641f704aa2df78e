#include "core/svm/solver.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/limits.h"
#include "core/svm/linear/linear_solver.h"
#include "core/svm/low_rank/low_rank_solver.h"
#include "core/svm/optimality.h"
#include "core/svm/smo/smo_solver.h"
#include "core/svm/spreading.h"

namespace ballast::svm {
namespace {

// The first that suits a job does it. The last suits every job.
constexpr std::array kSolvers = {&kLinearSolver, &kLowRankSolver, &kSmoSolver};

// Putting a coefficient on its bound may move a gradient by this share of the tolerance.
constexpr double kSnapShare = 0.01;
// This is a hundredth of the margin.
constexpr double kHarmlessNoise = 0.01;

const SolverKind& KindFor(const SolverJob& job) {
  return **std::ranges::find_if(kSolvers, [&](const SolverKind* kind) { return kind->suits(job); });
}

}  // namespace

kernels::DualProblems ProblemSet::Alone(int64_t problem) const {
  const ProblemOutline& outline = outlines[problem];
  kernels::DualProblems batch = {.list = {{outline.kernel, 0, outline.variables, outline.split}}};
  batch.variables.resize(outline.variables);
  batch.coefficients.resize(outline.variables, 0);
  batch.gradients.resize(outline.variables);
  write(problem, batch.variables, batch.coefficients);
  return batch;
}

int64_t SolverJob::classes() const {
  return IsClassifier(options.type) ? std::clamp(class_count, 2, kMaxClasses) : 2;
}

std::unique_ptr<Solver> MakeSolver(kernels::Context& context, const SolverJob& job) {
  return MakeSpreadingSolver(context, job, KindFor(job));
}

DeviceDemand TrainingDemand(const Workload& work, int class_count, const SolverOptions& options) {
  const SolverJob job = {work, class_count, options};
  return KindFor(job).demand(job);
}

int64_t HostBytesPerRow(const SolverOptions& options, const kernels::MatrixView& rows,
                        int class_count) {
  const SolverKind& kind = KindFor({{{&rows, 1}, rows.rows}, class_count, options});
  return (IsRegressor(options.type) ? 2 : 1) * kind.host_bytes_per_variable;
}

absl::StatusOr<Solution> FinishSolution(kernels::DualProblems& batch, int problem,
                                        const Accuracy& accuracy, const SolverOptions& options,
                                        ThreadPool& pool) {
  const kernels::DualProblem& own = batch.list[problem];
  const auto variables = PartOf(batch.variables, own);
  const auto coefficients = PartOf(batch.coefficients, own);
  if (!options.plain_rounds) {
    SnapToBounds(variables,
                 kSnapShare * options.tolerance / accuracy.LargestKernelValue(own.kernel),
                 coefficients, pool);
  }
  const Optimality found = MeasureOptimality(batch, problem, pool);
  if (!std::isfinite(found.objective + found.levels[0] + found.levels[1])) return Overflow();
  RETURN_IF_ERROR(accuracy.CheckNoise(
      own.kernel, found.length, std::max(kHarmlessNoise, kNoisePerTolerance * options.tolerance)));
  return Solution{.variables = variables,
                  .coefficients = coefficients,
                  .levels = found.levels,
                  .objective = found.objective,
                  .gap = found.gap()};
}

absl::Status CheckBudget(const kernels::Context& context, const char* work, int64_t bytes) {
  if (bytes <= context.memory_budget()) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "%s needs %d bytes (%d MiB) of memory on %s, and may use %d: raise the limit, or choose "
      "another device",
      work, bytes, CeilDiv(bytes, kMiB), context.device().id, context.memory_budget()));
}

}  // namespace ballast::svm
