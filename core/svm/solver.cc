#include "core/svm/solver.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/precision.h"

namespace ballast::svm {
namespace {

using kernels::DualProblem;
using kernels::DualProblems;
using kernels::DualState;
using kernels::DualVariable;
using kernels::Precision;

// The estimate of the noise is pessimistic, so it may exceed the tolerance by this factor.
constexpr double kNoisePerTolerance = 10;
// A hundredth of the margin.
constexpr double kHarmlessNoise = 0.01;
// Bounds the host's memory. A batch this large fills any device.
constexpr int64_t kMostBatchVariables = 1 << 24;
// A round counts as at least so many steps against the limit, since it takes as long.
constexpr int64_t kStepsPerRound = 64;

absl::Status Overflow() {
  return absl::OutOfRangeError("the solver's sums overflowed: scale the features, or lower C");
}

// One problem's way to its solution.
class Course {
 public:
  Course(int64_t variables, const SolverOptions& options)
      : tolerance_(options.tolerance),
        step_limit_(std::max(options.step_limit, variables * options.steps_per_variable)) {}

  // Takes the state that a round found. An error if the problem cannot be solved.
  absl::Status Observe(const DualState& state) {
    const bool moved = rounds_ == 0 || state.steps > steps_;
    steps_ = state.steps;
    solved_ = state.gap < tolerance_;
    if (solved_) return absl::OkStatus();
    if (!std::isfinite(state.gap)) return Overflow();
    if (!moved) return GiveUp("stalled", state.gap);
    if (std::max(steps_, rounds_ * kStepsPerRound) > step_limit_) {
      return GiveUp(absl::StrFormat("reached its limit of %d steps", step_limit_), state.gap);
    }
    ++rounds_;
    largest_gap_ = std::max(largest_gap_, state.gap);
    // The gap falls about geometrically.
    done_ = std::max(done_,
                     std::log(largest_gap_ / state.gap) / std::log(2 * largest_gap_ / tolerance_));
    return absl::OkStatus();
  }

  bool solved() const { return solved_; }
  double done() const { return solved_ ? 1 : done_; }
  int64_t steps() const { return steps_; }
  int64_t rounds() const { return rounds_; }

 private:
  absl::Status GiveUp(std::string_view what, double gap) const {
    return absl::FailedPreconditionError(
        absl::StrFormat("the solver %s at a gap of %.3g, short of the tolerance %g: scale the "
                        "features, lower C or raise the tolerance",
                        what, gap, tolerance_));
  }

  double tolerance_;
  int64_t step_limit_;
  int64_t steps_ = 0;
  int64_t rounds_ = 0;
  double largest_gap_ = 0;
  double done_ = 0;
  bool solved_ = false;
};

// Runs rounds until every problem is solved.
absl::Status Drive(kernels::DualBatch& batch, std::span<Course> courses, double tolerance,
                   const Progress& progress) {
  std::vector<int32_t> active(courses.size());
  std::iota(active.begin(), active.end(), 0);
  std::vector<DualState> found;
  while (!active.empty()) {
    found.resize(active.size());
    RETURN_IF_ERROR(batch.Round(active, tolerance, found));
    for (size_t i = 0; i < active.size(); ++i)
      RETURN_IF_ERROR(courses[active[i]].Observe(found[i]));
    std::erase_if(active, [&](int32_t problem) { return courses[problem].solved(); });
    double done = 0;
    for (const Course& course : courses) done += course.done();
    RETURN_IF_ERROR(progress.Report(done / courses.size()));
  }
  return absl::OkStatus();
}

// Fills in what follows from the solution's coefficients and their gradients.
void Summarize(std::span<const double> gradients, Solution& solution) {
  double lowest_to_rise = std::numeric_limits<double>::infinity();
  double highest_to_fall = -lowest_to_rise;
  double free_sum = 0;
  int64_t free_count = 0;
  for (size_t v = 0; v < gradients.size(); ++v) {
    const DualVariable& variable = solution.variables[v];
    const double coefficient = solution.coefficients[v];
    solution.objective += coefficient * (gradients[v] + variable.linear) / 2;
    if (coefficient < variable.upper) lowest_to_rise = std::min(lowest_to_rise, gradients[v]);
    if (coefficient > variable.lower) highest_to_fall = std::max(highest_to_fall, gradients[v]);
    if (coefficient < variable.upper && coefficient > variable.lower) {
      free_sum += gradients[v];
      ++free_count;
    }
  }
  solution.gap = std::max(highest_to_fall - lowest_to_rise, 0.0);
  solution.rho = free_count > 0 ? free_sum / free_count : (lowest_to_rise + highest_to_fall) / 2;
}

class Solver {
 public:
  Solver(kernels::Context& context, const kernels::MatrixView& matrix, const ProblemSet& problems,
         const SolverOptions& options)
      : context_(context),
        problems_(problems),
        options_(options),
        rows_({&matrix, 1}, problems.outlines.front().kernel.kind, context.pool()) {}

  absl::Status Run() {
    RETURN_IF_ERROR(Plan());
    RETURN_IF_ERROR(options_.progress.Report(0));
    ASSIGN_OR_RETURN(resident_, context_.svm().Load(rows_, precision_));
    const double count = problems_.outlines.size();
    for (int64_t first = 0; first < count;) {
      const DualProblems batch = NextBatch(first);
      const int64_t end = first + batch.count();
      RETURN_IF_ERROR(SolveBatch(first, batch, options_.progress.Part(first / count, end / count)));
      first = end;
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Plan() {
    int64_t largest = 0;
    for (const ProblemOutline& outline : problems_.outlines) {
      ASSIGN_OR_RETURN(const Precision needed,
                       ChoosePrecision(rows_, outline.kernel, outline.bound_length,
                                       kNoisePerTolerance * options_.tolerance));
      precision_ = std::max(precision_, needed);
      largest = std::max(largest, outline.variables);
    }
    footprint_ = context_.svm().Footprint(rows_, precision_, largest);
    return CheckBudget(context_, "training", footprint_.Total(1, largest));
  }

  // As many problems from `first` on as fit together.
  DualProblems NextBatch(int64_t first) const {
    DualProblems batch;
    int64_t variables = 0;
    for (const ProblemOutline& outline : std::span(problems_.outlines).subspan(first)) {
      const int64_t with_it = variables + outline.variables;
      const bool fits = batch.count() < DualProblems::kMaxCount && with_it <= kMostBatchVariables &&
                        footprint_.Total(batch.count() + 1, with_it) <= context_.memory_budget();
      if (!fits && batch.count() > 0) break;
      batch.list.push_back({outline.kernel, variables, static_cast<int32_t>(outline.variables)});
      variables = with_it;
    }
    batch.variables.resize(variables);
    context_.pool().ForRanges(batch.count(), 1, [&](int64_t p, int64_t /*end*/) {
      problems_.write(first + p, PartOf(batch.variables, batch.list[p]));
    });
    return batch;
  }

  absl::Status SolveBatch(int64_t first, const DualProblems& batch, const Progress& progress) {
    ASSIGN_OR_RETURN(const std::unique_ptr<kernels::DualBatch> running, resident_->Start(batch));
    std::vector<Course> courses;
    courses.reserve(batch.count());
    for (const DualProblem& problem : batch.list) courses.emplace_back(problem.size, options_);
    RETURN_IF_ERROR(Drive(*running, courses, options_.tolerance, progress));

    Buffer<double> coefficients(batch.variables.size());
    Buffer<double> gradients(batch.variables.size());
    RETURN_IF_ERROR(running->Read(coefficients, gradients));
    for (int p = 0; p < batch.count(); ++p) {
      const DualProblem& problem = batch.list[p];
      Solution solution = {.variables = PartOf(batch.variables, problem),
                           .coefficients = PartOf(coefficients, problem),
                           .steps = courses[p].steps(),
                           .rounds = courses[p].rounds()};
      Summarize(PartOf(gradients, problem), solution);
      RETURN_IF_ERROR(Check(problem.kernel, solution));
      problems_.take(first + p, solution);
    }
    return absl::OkStatus();
  }

  absl::Status Check(const kernels::KernelFunction& kernel, const Solution& solution) const {
    if (!std::isfinite(solution.objective) || !std::isfinite(solution.rho)) return Overflow();
    const std::span<const double> b = solution.coefficients;
    return CheckNoise(rows_, kernel,
                      std::sqrt(std::inner_product(b.begin(), b.end(), b.begin(), 0.0)),
                      std::max(kHarmlessNoise, kNoisePerTolerance * options_.tolerance));
  }

  kernels::Context& context_;
  const ProblemSet& problems_;
  const SolverOptions& options_;
  const kernels::SvmRows rows_;
  Precision precision_ = Precision::kFloat32;
  kernels::SvmFootprint footprint_;
  std::unique_ptr<kernels::ResidentRows> resident_;
};

}  // namespace

absl::Status Solve(kernels::Context& context, const kernels::MatrixView& matrix,
                   const ProblemSet& problems, const SolverOptions& options) {
  return Solver(context, matrix, problems, options).Run();
}

absl::Status CheckBudget(const kernels::Context& context, const char* work, int64_t bytes) {
  if (bytes <= context.memory_budget()) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "%s needs %d bytes (%d MiB) of memory on %s, and may use %d: raise the limit, or choose "
      "another device",
      work, bytes, CeilDiv(bytes, kMiB), context.device().id, context.memory_budget()));
}

}  // namespace ballast::svm
