#include "core/tune/search.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/runtime/step_runtime.h"
#include "core/tune/fold.h"
#include "core/tune/grid.h"
#include "core/tune/trials.h"

namespace ballast::tune {
namespace {

// The prepared folds, and the machines that are being fitted, may each take this fraction of the
// job's memory. More than the most would fill no device any better.
constexpr int64_t kShareDivisor = 4;
constexpr int64_t kMostBytesAtOnce = kGiB;
constexpr int64_t kGuessedBytesPerVariable = 128;

using Clock = std::chrono::steady_clock;

class Searcher {
 public:
  Searcher(const Search& search, Runtime& runtime, Scoreboard& scoreboard)
      : search_(search),
        runtime_(runtime),
        scoreboard_(scoreboard),
        remedies_(RemediesOf(search.options)),
        share_(std::min(runtime.host_memory_limit() / kShareDivisor, kMostBytesAtOnce)) {}

  absl::Status Run() {
    const std::vector<Split>& splits = search_.splits.list;
    std::vector<Fold> folds;
    int64_t bytes = 0;
    for (int split = 0; split < std::ssize(splits); ++split) {
      // The other folds would say much the same.
      const auto warn = [&](const std::string& message) {
        if (split == 0) runtime_.Warn(absl::StrCat("within the folds, ", message));
      };
      StepRuntime step(runtime_, {bytes, OperationsFrom(split), warn});
      ASSIGN_OR_RETURN(folds.emplace_back(),
                       PrepareFold(search_.examples, search_.table, search_.options,
                                   search_.splits.Rows(splits[split]), step));
      bytes += folds.back().bytes();
      if (bytes + folds.back().bytes() <= share_ && split + 1 < std::ssize(splits)) continue;
      const double machines = 1.0 * kGuessedBytesPerVariable * folds.size() * search_.grid.size() *
                              search_.examples.rows.size();
      RETURN_IF_ERROR(runtime_.ReserveHostMemory(bytes + std::min<double>(machines, share_)));
      RETURN_IF_ERROR(SolveApart(split + 1 - std::ssize(folds), folds));
      folds.clear();
      bytes = 0;
    }
    return absl::OkStatus();
  }

 private:
  double OperationsFrom(int split) const {
    return search_.operations_per_fit * search_.grid.size() * (search_.splits.list.size() - split);
  }

  // A small device may hold fewer folds than the host does.
  absl::Status SolveApart(int first, std::span<const Fold> folds) {
    absl::Status status = Solve(first, folds);
    if (!absl::IsResourceExhausted(status) || folds.size() == 1) return status;
    const int half = folds.size() / 2;
    RETURN_IF_ERROR(SolveApart(first, folds.first(half)));
    return SolveApart(first + half, folds.subspan(half));
  }

  svm::TrainOptions SolverOptions() const {
    svm::TrainOptions solver = model::SolverOptions(search_.options.train, /*default_gamma=*/1);
    solver.probability = false;
    solver.limits.keep_unconverged = true;
    if (std::optional<double>& seconds = solver.limits.seconds) {
      seconds = std::max(*seconds - solved_.count(), std::numeric_limits<double>::min());
    }
    solver.on_gap = [this](double gap) { runtime_.ReportGap(gap); };
    return solver;
  }

  absl::Status Solve(int first, std::span<const Fold> folds) {
    const Trials trials = {.folds = folds,
                           .grid = search_.grid,
                           .remedies = remedies_,
                           .solver = SolverOptions(),
                           .class_count = search_.examples.classes.size(),
                           .host_bytes = share_};
    const int end = first + folds.size();
    DeviceDemand demand = trials.Demand();
    demand.operations += OperationsFrom(end);
    ASSIGN_OR_RETURN(const auto context, runtime_.LeaseDevice(demand));
    const double count = search_.splits.list.size();
    const Progress progress = runtime_.BeginPhase(Phase::kSolve).Part(first / count, end / count);
    const Clock::time_point start = Clock::now();
    absl::Status status = trials.Run(*context, progress, [&](Trial trial) {
      const int fold = trial.fold;
      scoreboard_.Take(first + fold, folds[fold], std::move(trial));
    });
    solved_ += Clock::now() - start;
    return status;
  }

  const Search& search_;
  Runtime& runtime_;
  Scoreboard& scoreboard_;
  const std::vector<Remedy> remedies_;
  const int64_t share_;
  std::chrono::duration<double> solved_{0};
};

}  // namespace

absl::Status Search::Run(Runtime& runtime, Scoreboard& scoreboard) const {
  return Searcher(*this, runtime, scoreboard).Run();
}

}  // namespace ballast::tune
