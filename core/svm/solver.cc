#include "core/svm/solver.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "core/svm/smo/smo_solver.h"

namespace ballast::svm {
namespace {

// The first that suits a job does it. The last suits every job.
constexpr std::array kSolvers = {&kSmoSolver};

const SolverKind& KindFor(const SolverJob& job) {
  return **std::ranges::find_if(kSolvers, [&](const SolverKind* kind) { return kind->suits(job); });
}

}  // namespace

int64_t SolverJob::classes() const {
  return IsClassifier(options.type) ? std::clamp(class_count, 2, kMaxClasses) : 2;
}

std::unique_ptr<Solver> MakeSolver(kernels::Context& context, const SolverJob& job) {
  return KindFor(job).make(context, job);
}

DeviceDemand TrainingDemand(const Workload& work, int class_count, const TrainOptions& options) {
  const SolverJob job = {work, class_count, options};
  return KindFor(job).demand(job);
}

absl::Status CheckBudget(const kernels::Context& context, const char* work, int64_t bytes) {
  if (bytes <= context.memory_budget()) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "%s needs %d bytes (%d MiB) of memory on %s, and may use %d: raise the limit, or choose "
      "another device",
      work, bytes, CeilDiv(bytes, kMiB), context.device().id, context.memory_budget()));
}

}  // namespace ballast::svm
