#include "core/model/validation/cross_validation.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/model/validation/fold.h"
#include "core/model/validation/trials.h"
#include "core/runtime/memory.h"
#include "core/runtime/step_runtime.h"

namespace ballast::model {
namespace {

constexpr int64_t kGuessedBytesPerVariable = 128;

using Clock = std::chrono::steady_clock;

std::vector<Remedy> RemediesOf(std::span<const Candidate> grid) {
  std::vector<Remedy> remedies;
  for (const Candidate& candidate : grid) {
    if (std::ranges::count(remedies, candidate.remedy) == 0) remedies.push_back(candidate.remedy);
  }
  return remedies;
}

class FoldRunner {
 public:
  FoldRunner(const CrossValidation& work, Runtime& runtime, const CrossValidation::Take& take)
      : work_(work),
        runtime_(runtime),
        take_(take),
        remedies_(RemediesOf(work.grid)),
        share_(MemoryShare(runtime, MemoryUse::kFolds)) {}

  absl::StatusOr<double> Run() {
    const std::vector<FoldInfo>& splits = work_.splits.list;
    std::vector<Fold> folds;
    int64_t bytes = 0;
    for (int split = 0; split < std::ssize(splits); ++split) {
      // The other folds would say much the same.
      const auto warn = [&](const std::string& message) {
        if (split == 0) runtime_.Warn(absl::StrCat("within the folds, ", message));
      };
      StepRuntime step(runtime_, {bytes, OperationsFrom(split), warn});
      ASSIGN_OR_RETURN(folds.emplace_back(),
                       PrepareFold(work_.data, work_.balance, work_.solver, remedies_,
                                   work_.splits.Rows(splits[split]), step));
      bytes += folds.back().bytes();
      RETURN_IF_ERROR(ReserveDecisions(folds.back(), bytes));
      if (bytes + folds.back().bytes() <= share_ && split + 1 < std::ssize(splits)) continue;
      const double machines = 1.0 * kGuessedBytesPerVariable * folds.size() * work_.grid.size() *
                              work_.data.examples.rows.size() *
                              std::max(work_.data.examples.label_count(), 1);
      RETURN_IF_ERROR(runtime_.ReserveHostMemory(bytes + std::min<double>(machines, share_)));
      RETURN_IF_ERROR(SolveApart(split + 1 - std::ssize(folds), folds));
      folds.clear();
      bytes = 0;
    }
    return solved_.count();
  }

 private:
  // Even one trial holds a decision value for each held-out row and pair of classes.
  absl::Status ReserveDecisions(const Fold& fold, int64_t held_bytes) const {
    const int classes = std::max(work_.data.examples.classes.size(), 2);
    const double decisions = 1.0 * fold.held_out_rows.size() * svm::PairCount(classes) *
                             std::max(work_.data.examples.label_count(), 1);
    return ReserveMemory(runtime_, held_bytes + decisions * sizeof(double),
                         absl::StrCat("a fold's decision values between ", classes, " classes"),
                         "use fewer rows or classes");
  }

  double OperationsFrom(int split) const {
    return work_.operations_per_fit * work_.grid.size() * (work_.splits.list.size() - split);
  }

  // A small device may hold fewer folds than the host does.
  absl::Status SolveApart(int first, std::span<const Fold> folds) {
    absl::Status status = Solve(first, folds);
    if (!absl::IsResourceExhausted(status) || folds.size() == 1) return status;
    const int half = folds.size() / 2;
    RETURN_IF_ERROR(SolveApart(first, folds.first(half)));
    return SolveApart(first + half, folds.subspan(half));
  }

  svm::SolverOptions TrialOptions() const {
    svm::SolverOptions solver = work_.solver;
    solver.probability = false;
    solver.folds = 0;
    solver.limits = LimitsAfter(work_.limits, solved_.count());
    solver.on_gap = [this](double gap) { runtime_.ReportGap(gap); };
    return solver;
  }

  absl::Status Solve(int first, std::span<const Fold> folds) {
    const Trials trials = {.folds = folds,
                           .grid = work_.grid,
                           .remedies = remedies_,
                           .solver = TrialOptions(),
                           .class_count = work_.data.examples.classes.size(),
                           .label_count = work_.data.examples.label_count(),
                           .lowers_nu = work_.lowers_nu,
                           .host_bytes = share_};
    const int end = first + folds.size();
    DeviceDemand demand = trials.Demand();
    demand.operations += OperationsFrom(end);
    ASSIGN_OR_RETURN(const auto context, runtime_.LeaseDevice(demand));
    const double count = work_.splits.list.size();
    const Progress progress = runtime_.BeginPhase(Phase::kSolve).Part(first / count, end / count);
    const Clock::time_point start = Clock::now();
    absl::Status status = trials.Run(*context, progress, [&](Trial trial) {
      const int fold = trial.fold;
      take_(first + fold, folds[fold], std::move(trial));
    });
    solved_ += Clock::now() - start;
    return status;
  }

  const CrossValidation& work_;
  Runtime& runtime_;
  const CrossValidation::Take& take_;
  const std::vector<Remedy> remedies_;
  const int64_t share_;
  std::chrono::duration<double> solved_{0};
};

}  // namespace

absl::StatusOr<double> CrossValidation::Run(Runtime& runtime, const Take& take) const {
  return FoldRunner(*this, runtime, take).Run();
}

svm::Limits LimitsAfter(svm::Limits limits, double seconds) {
  if (limits.seconds) {
    limits.seconds = std::max(*limits.seconds - seconds, std::numeric_limits<double>::min());
  }
  return limits;
}

}  // namespace ballast::model
