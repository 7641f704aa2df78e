#include "core/svm/spreading.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/runtime/memory.h"
#include "core/runtime/spread.h"
#include "core/svm/resource_estimate.h"

namespace ballast::svm {
namespace {

// Support vectors are measured, converted and sent to a device at about this rate.
constexpr double kLoadedBytesPerSecond = 2e9;

// The CPU's back end holds a copy of the rows and every variable, which is the most that the host
// holds for any device.
int64_t HostBytes(const DeviceDemand& demand) { return demand.BytesOn(kernels::Backend::kCpu, 0); }

// Problems that one device must solve together.
struct Group {
  std::vector<int64_t> problems;
  int64_t variables = 0;
};

// Returns the groups, largest first. A group holds the problems that start from one another.
std::vector<Group> GroupProblems(std::span<const ProblemOutline> outlines) {
  std::vector<size_t> roots(outlines.size());
  std::vector<Group> groups(outlines.size());
  for (size_t p = 0; p < outlines.size(); ++p) {
    roots[p] = outlines[p].after ? roots[*outlines[p].after] : p;
    groups[roots[p]].problems.push_back(p);
    groups[roots[p]].variables += outlines[p].variables;
  }
  std::erase_if(groups, [](const Group& group) { return group.problems.empty(); });
  std::ranges::stable_sort(groups, std::greater(), &Group::variables);
  return groups;
}

// Solves the problems of the groups that fall to a piece. `taken` marks the problems that have been
// handed to `all.take`, since a piece may be done again.
absl::Status SolvePiece(Solver& solver, const ProblemSet& all, std::span<const Group> groups,
                        const Piece& piece, std::span<uint8_t> taken, const Progress& progress) {
  std::vector<int64_t> chosen;
  for (size_t g = piece.index; g < groups.size(); g += piece.count) {
    chosen.insert(chosen.end(), groups[g].problems.begin(), groups[g].problems.end());
  }
  std::ranges::sort(chosen);
  ProblemSet some = {.evaluation_bytes = all.evaluation_bytes};
  for (const int64_t p : chosen) {
    std::optional<int64_t>& after = some.outlines.emplace_back(all.outlines[p]).after;
    if (after) after = std::ranges::lower_bound(chosen, *after) - chosen.begin();
  }
  some.write = [&](int64_t p, auto variables, auto start) {
    all.write(chosen[p], variables, start);
  };
  some.take = [&](int64_t p, const Solution& solution) {
    if (taken[chosen[p]] == 0) all.take(chosen[p], solution);
    taken[chosen[p]] = 1;
  };
  return solver.Solve(some, progress);
}

class SpreadingSolver final : public Solver {
 public:
  SpreadingSolver(kernels::Context& context, const SolverJob& job, const SolverKind& kind)
      : Solver(context),
        kind_(kind),
        parts_(job.work.parts.begin(), job.work.parts.end()),
        job_{{parts_, job.work.rows_each}, job.class_count, job.options},
        own_(kind.make(context, job)) {}

  absl::Status Solve(const ProblemSet& problems, const Progress& progress) override {
    DivisibleWork work = Measure(problems);
    if (CountPieces(context(), work) == 1) return own_->Solve(problems, progress);
    const std::vector<Group> groups = GroupProblems(problems.outlines);
    work.items = groups.size();
    SolverOptions quiet = job_.options;  // Watchers see the gap on the job's own device.
    quiet.on_gap = {};
    std::vector<uint8_t> taken(problems.outlines.size());
    return Spread(context(), work, progress, [&](kernels::Context& device) -> PieceWorker {
      const std::shared_ptr<Solver> solver =
          &device == &context() ? own_ : kind_.make(device, {job_.work, job_.class_count, quiet});
      return [&, solver](const Piece& piece, const Progress& part) {
        return SolvePiece(*solver, problems, groups, piece, taken, part);
      };
    });
  }

  absl::Status Decide(const Fit& fit, std::span<const int32_t> rows, const Progress& progress,
                      const UseDecisions& use) override {
    return own_->Decide(fit, rows, progress, use);
  }

 private:
  // The result has no items if dividing the problems could change their solutions.
  DivisibleWork Measure(const ProblemSet& problems) const {
    const int64_t count = problems.outlines.size();
    // The problems of a batch share a time limit evenly, but later pieces would get none of it.
    if (count < 2 || job_.options.limits.seconds) return {};
    SolverJob all = job_;
    all.work.machines = CeilDiv(count, PairCount(job_.classes()));
    const DeviceDemand demand = kind_.demand(all);
    // Rows that do not fit pass through the low-rank solver in blocks. Their size, which changes
    // the rounding, depends on the largest problem of a set.
    const int64_t bytes = demand.BytesOn(context().device().backend, context().pool().threads());
    if (job_.options.max_vectors && bytes > context().memory_budget()) return {};
    return {.items = count,
            .seconds = ExpectedSeconds(context().device(), demand),
            .host_bytes = HostBytes(demand)};
  }

  const SolverKind& kind_;
  const std::vector<kernels::MatrixView> parts_;
  const SolverJob job_;
  const std::shared_ptr<Solver> own_;
};

}  // namespace

std::unique_ptr<Solver> MakeSpreadingSolver(kernels::Context& context, const SolverJob& job,
                                            const SolverKind& kind) {
  return std::make_unique<SpreadingSolver>(context, job, kind);
}

absl::Status SpreadDecisions(kernels::Context& context, Predictor& predictor,
                             const Machine& machine, const kernels::MatrixView& vectors,
                             const kernels::MatrixView& rows, const Progress& progress,
                             const UseDecisions& use) {
  const DeviceDemand demand = predictor.Demand(rows);
  const DivisibleWork work = {.items = rows.rows,
                              .seconds = ExpectedSeconds(context.device(), demand),
                              .setup_seconds = MatrixBytes(vectors) / kLoadedBytesPerSecond,
                              .host_bytes = HostBytes(demand)};
  const auto make = [&](kernels::Context& device) -> absl::StatusOr<PieceWorker> {
    std::shared_ptr<Predictor> extra;
    if (&device != &context) {
      ASSIGN_OR_RETURN(extra, MakePredictor(machine, vectors, device.pool()));
    }
    return [&, extra](const Piece& piece, const Progress& part) {
      const int64_t begin = piece.Begin(rows.rows);
      const auto shifted = [&](int64_t row, std::span<const double> decisions) {
        use(begin + row, decisions);
      };
      return (extra ? *extra : predictor)
          .Decide(device, rows.Slice(begin, piece.End(rows.rows)), part,
                  begin == 0 ? use : UseDecisions(shifted));
    };
  };
  return Spread(context, work, progress, make);
}

}  // namespace ballast::svm
