#include "core/svm/linear/linear_solver.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/limits.h"
#include "core/svm/linear/linear_features.h"
#include "core/svm/linear/linear_problem.h"
#include "core/svm/linear/weights.h"
#include "core/svm/newton/newton.h"
#include "core/svm/newton/single_matrix.h"
#include "core/svm/optimality.h"
#include "core/svm/smo/smo_solver.h"
#include "kernels/svm/algebra/layout.h"
#include "kernels/svm/algebra/simd.h"

namespace ballast::svm {
namespace {

using kernels::MatrixView;

constexpr int64_t kMostDecisionsAtOnce = 8 * kMiB;
constexpr int64_t kRowsPerTask = 4 * kKiB;
// A problem takes about as long as this many multiply-adds for each stored value.
constexpr double kOperationsPerStoredValue = 200;

int64_t ProblemBytes(int64_t variables, int64_t columns) {
  return variables * NewtonMethod::kBytesPerVariable + columns * NewtonMethod::kBytesPerFeature +
         LinearFeatures::Bytes(columns);
}

// Adds up the progress of problems that are solved side by side. It is thread-safe.
class JointProgress {
 public:
  JointProgress(int64_t problems, const Progress& progress, const SolverOptions& options)
      : progress_(progress), options_(options), done_(problems) {}

  void Note(int64_t problem, double gap, double done) {
    const std::lock_guard lock(mutex_);
    if (options_.on_gap) options_.on_gap(gap);
    if (done > done_[problem]) total_ += done - std::exchange(done_[problem], done);
  }

  absl::Status Report() {
    const std::lock_guard lock(mutex_);
    return progress_.Report(done());
  }

  // Unlike the others, this must not be called while a problem is being solved.
  double done() const { return std::min(total_ / done_.size(), 1.0); }

 private:
  const Progress& progress_;
  const SolverOptions& options_;
  std::mutex mutex_;  // Guards the next two.
  std::vector<double> done_;
  double total_ = 0;
};

class LinearSolver final : public Solver {
 public:
  LinearSolver(kernels::Context& context, const SolverJob& job)
      : Solver(context),
        options_(job.options),
        parts_(job.work.parts.begin(), job.work.parts.end()),
        rows_(job.work.parts, KernelKind::kLinear, context.pool()),
        accuracy_(rows_, context.device()),
        matrix_(rows_, context.pool()),
        products_(context, matrix_.view()) {}

  absl::Status Solve(const ProblemSet& problems, const Progress& progress) override {
    const int64_t count = problems.outlines.size();
    ASSIGN_OR_RETURN(const int64_t at_once, ProblemsAtOnce(problems));
    RETURN_IF_ERROR(progress.Report(0));
    JointProgress joint(count, progress, options_);
    // Each task takes the next problem until none is left. The error of the first problem to have
    // one is returned, since every earlier problem has been started by then.
    std::vector<absl::StatusOr<bool>> solved(count);
    std::atomic<int64_t> next = 0;
    context().pool().ForRanges(std::min(at_once, count), 1, [&](int64_t, int64_t) {
      for (int64_t p = next++; p < count; p = next++) {
        solved[p] = SolveOne(problems, p, joint);
        if (!solved[p].ok()) next = count;
      }
    });
    std::vector<int64_t> left;
    for (int64_t p = 0; p < count; ++p) {
      RETURN_IF_ERROR(solved[p].status());
      if (!*solved[p]) left.push_back(p);
    }
    if (left.empty()) return absl::OkStatus();
    return SolveGenerally(problems, left, progress.Part(joint.done(), 1));
  }

  absl::Status Decide(const Fit& fit, std::span<const int32_t> rows, const Progress& progress,
                      const UseDecisions& use) override {
    const Machine& machine = fit.machine;
    const int64_t pairs = machine.decision_count();
    const int sides = machine.line_count() + 1;
    const std::vector<int32_t> support_rows(fit.support_rows.begin(), fit.support_rows.end());
    const size_t block = CeilDiv(kMostDecisionsAtOnce, pairs + 1);
    ThreadPool& pool = context().pool();
    for (size_t first = 0; first < rows.size(); first += block) {
      const auto some = rows.subspan(first, std::min(block, rows.size() - first));
      Buffer<double> sums(pairs * some.size());
      RETURN_IF_ERROR(pool.ForEach(machine.class_count(), [&](int64_t a) {
        std::vector<double> weights(matrix_.view().columns);
        for (int b = a + 1; b < sides; ++b) {
          RETURN_IF_ERROR(progress.Report(1.0 * first / rows.size()));
          FindWeights(machine, matrix_.view(), support_rows, a, b, weights, pool);
          double* own = &sums[PairIndex(a, b, sides) * some.size()];
          pool.ForRanges(some.size(), kRowsPerTask, [&](int64_t begin, int64_t end) {
            kernels::DotRows(matrix_.view(), some.subspan(begin, end - begin), weights.data(),
                             own + begin);
          });
        }
        return absl::OkStatus();
      }));
      pool.ForRanges(some.size(), CeilDiv(kRowsPerTask, pairs + 1),
                     [&](int64_t begin, int64_t end) {
                       std::vector<double> decisions(pairs);
                       for (int64_t i = begin; i < end; ++i) {
                         for (int64_t p = 0; p < pairs; ++p) {
                           decisions[p] = sums[p * some.size() + i] - machine.rho[p];
                         }
                         use(first + i, decisions);
                       }
                     });
    }
    return progress.Report(1);
  }

 private:
  // Refuses problems whose numbers would overflow, or that do not fit the budget.
  absl::StatusOr<int64_t> ProblemsAtOnce(const ProblemSet& problems) {
    int64_t largest = 0;
    for (const ProblemOutline& outline : problems.outlines) {
      RETURN_IF_ERROR(accuracy_.Choose(outline.kernel, outline.magnitudes, 0).status());
      largest = std::max<int64_t>(largest, outline.variables);
    }
    const int64_t each = ProblemBytes(largest, matrix_.view().columns);
    int64_t room = options_.host_bytes;
    if (context().device().backend == kernels::Backend::kCpu) {
      RETURN_IF_ERROR(CheckBudget(context(), "training", matrix_.copied_bytes() + each));
      room = std::min(room, context().memory_budget() - matrix_.copied_bytes());
    } else if (products_.UsesDevice(largest)) {
      RETURN_IF_ERROR(CheckBudget(context(), "training",
                                  context().svm().algebra().Footprint(matrix_.view(), largest)));
    }
    return std::max<int64_t>(room / each, 1);
  }

  absl::Status SolveGenerally(const ProblemSet& problems, std::span<const int64_t> chosen,
                              const Progress& progress) const {
    ProblemSet some = {
        .write = [&](int64_t p, auto variables,
                     auto start) { problems.write(chosen[p], variables, start); },
        .take = [&](int64_t p, const Solution& solution) { problems.take(chosen[p], solution); }};
    for (const int64_t p : chosen) some.outlines.emplace_back(problems.outlines[p]).after.reset();
    SmoSolver general(context(), {.work = {.parts = parts_}, .options = options_}, start_);
    return general.Solve(some, progress);
  }

  // Returns false if the problem is left to the general solver.
  absl::StatusOr<bool> SolveOne(const ProblemSet& problems, int64_t p, JointProgress& joint) {
    const ProblemOutline& outline = problems.outlines[p];
    kernels::DualProblems problem = problems.Alone(p);
    const Progress stop([&](double /*fraction*/) { return joint.Report(); });
    const LinearWork work = {.products = products_,
                             .options = options_,
                             .start = start_,
                             .squared_radius = accuracy_.LargestKernelValue(outline.kernel),
                             .on_round = [&](double gap, double done) { joint.Note(p, gap, done); },
                             .stop = stop};
    ASSIGN_OR_RETURN(const LinearEffort effort, SolveLinear(work, problem));
    if (effort.is_for_general_solver) return false;
    const double gap = MeasureOptimality(problem, 0, context().pool()).gap();
    ASSIGN_OR_RETURN(Solution solution,
                     FinishSolution(problem, 0, accuracy_, options_, context().pool()));
    solution.steps = effort.steps;
    solution.rounds = effort.rounds;
    solution.converged = gap < options_.tolerance;
    solution.precision = kernels::Precision::kFloat64;
    RETURN_IF_ERROR(joint.Report());
    problems.take(p, solution);
    joint.Note(p, solution.gap, 1);
    RETURN_IF_ERROR(joint.Report());
    return true;
  }

  const SolverOptions& options_;
  const std::vector<MatrixView> parts_;
  const SolverClock::time_point start_ = SolverClock::now();
  const kernels::SvmRows rows_;
  const Accuracy accuracy_;
  const SingleMatrix matrix_;
  RowProducts products_;
};

bool Suits(const SolverJob& job) {
  return job.options.kernel.kind == KernelKind::kLinear && job.options.type != Type::kOneClass;
}

DeviceDemand Demand(const SolverJob& job) {
  const Workload& work = job.work;
  const int64_t variables = (IsRegressor(job.options.type) ? 2 : 1) * work.rows_each;
  int64_t rows = 0;
  int64_t columns = 1;
  int64_t stored = 0;
  for (const MatrixView& part : work.parts) {
    rows += part.rows;
    columns = std::max(columns, part.columns);
    stored += part.stored_values();
  }
  // Columns are dropped until there are no more than the stored values, or a dense copy fits.
  columns = std::min(columns, std::max(stored, kernels::SvmRows::kCellsPerValue));
  const int64_t problems = work.machines * PairCount(job.classes());
  const int64_t each = ProblemBytes(variables, columns);
  const int64_t bytes = kernels::MostDataMatrixBytes(rows, columns, stored, variables) +
                        std::max(each, std::min(problems * each, job.options.host_bytes));
  DeviceDemand demand;
  // Among many classes, even a large table may have a small pair.
  if (MayNeedGeneralSolver(job.classes() > 2 ? 0 : variables, columns))
    demand = kSmoSolver.demand(job);
  demand.operations = kOperationsPerStoredValue * stored / (rows + 1) * variables * work.machines *
                      (job.classes() - 1);
  demand.memory_bytes += bytes;
  if (demand.cpu) demand.cpu->shared_bytes += bytes;
  return demand;
}

std::unique_ptr<Solver> Make(kernels::Context& context, const SolverJob& job) {
  return std::make_unique<LinearSolver>(context, job);
}

}  // namespace

constinit const SolverKind kLinearSolver = {Suits, Demand, Make, NewtonMethod::kBytesPerVariable};

}  // namespace ballast::svm
