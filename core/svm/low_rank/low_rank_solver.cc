#include "core/svm/low_rank/low_rank_solver.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "base/status_macros.h"
#include "core/svm/limits.h"
#include "core/svm/loops.h"
#include "core/svm/low_rank/kernel_features.h"
#include "core/svm/low_rank/kernel_products.h"
#include "core/svm/newton/newton.h"
#include "core/svm/newton/single_matrix.h"
#include "core/svm/predict.h"
#include "core/svm/resource_estimate.h"

namespace ballast::svm {
namespace {

using kernels::DualProblems;

// The loss is first smoothed over a width of 2 for a classifier, which is the distance between its
// margins, and over twice the targets' mean deviation for a regressor.
constexpr double kWidthPerDeviation = 2;
// Further proximal steps narrow that width, until the dual coefficients that are not 0 average this
// share of their bounds. The loss then pulls about as hard as the exact one.
constexpr double kLeastMeanPull = 0.25;
constexpr double kSigmaGrowth = 4;
constexpr int kMostRounds = 4;
// Most problems take a few steps, but separable rows at a very large C take hundreds.
constexpr int kMostNewtonSteps = 2000;
constexpr double kExpectedSteps = 4;
constexpr double kExpectedProducts = 50;
constexpr int64_t kDecidedRowsAtOnce = 1 << 18;

// Returns the variables whose rows become support vectors, in ascending order. Each class is cut
// into equal stretches, and one row is drawn from each. So every pair draws the same rows of a
// class.
std::vector<int32_t> DrawCentres(const ProblemOutline& outline, uint64_t seed) {
  std::vector<int32_t> centres;
  int64_t first = 0;
  for (const auto [rows, vectors] : outline.classes) {
    std::mt19937_64 random(seed);
    for (int64_t k = 0; k < vectors; ++k) {
      const int64_t begin = k * rows / vectors;
      centres.push_back(first + begin + random() % ((k + 1) * rows / vectors - begin));
    }
    first += rows;
  }
  return centres;
}

// Takes one problem through its proximal steps.
class LowRankProblem {
 public:
  LowRankProblem(DualProblems& problem, ThreadPool& pool, const SolverOptions& options,
                 SolverClock::time_point start, const Progress& progress)
      : problem_(problem), pool_(pool), options_(options), start_(start), progress_(progress) {}

  const Progress& stop() const { return stop_; }
  const std::vector<double>& weights() const { return point_.weights; }

  // The result lacks the variables and the coefficients.
  absl::StatusOr<Solution> Run(FeatureMap& features) {
    point_.weights.resize(features.size());
    point_.row_sum.resize(features.size());
    ForEachIndex(pool_, size(),
                 [&](int64_t v) { problem_.gradients[v] = problem_.variables[v].linear; });
    double sigma = 1 / kWidthPerDeviation;
    if (IsRegressor(options_.type)) {
      const auto& gradients = problem_.gradients;
      const double mean = SumOver(pool_, size(), [&](int64_t v) { return gradients[v] / size(); });
      const double deviation =
          SumOver(pool_, size(), [&](int64_t v) { return std::abs(gradients[v] - mean) / size(); });
      point_.levels[0] = mean;
      sigma /= std::max(deviation, options_.tolerance);
    }
    NewtonMethod newton(features, problem_, point_, pool_, stop_);
    do {
      RETURN_IF_ERROR(newton.Begin(sigma, std::numeric_limits<double>::infinity()));
      RETURN_IF_ERROR(Converge(newton, features));
      newton.End();
      sigma *= kSigmaGrowth;
    } while (++solution_.rounds < kMostRounds && solution_.converged && !PullsEnough());

    ASSIGN_OR_RETURN(const double squared_norm, SquaredNorm(features));
    solution_.levels = point_.levels;
    solution_.objective = -squared_norm / 2 - SumOver(pool_, size(), [&](int64_t v) {
      const double slope = problem_.gradients[v] - point_.levels[0];
      return -slope * (slope > 0 ? problem_.variables[v].lower : problem_.variables[v].upper);
    });
    if (!std::isfinite(solution_.objective + solution_.levels[0])) return Overflow();
    return solution_;
  }

 private:
  int64_t size() const { return problem_.variables.size(); }

  // Returns twice the regulariser.
  absl::StatusOr<double> SquaredNorm(FeatureMap& features) const {
    std::vector<double> product(features.size());
    RETURN_IF_ERROR(features.Regularize(point_.weights, product));
    return Dot(product, point_.weights);
  }

  // The gap is what the last Newton step gained, relative to the objective. A regressor's tolerance
  // is in the units of its targets, so it cannot serve for that ratio.
  absl::Status Converge(NewtonMethod& newton, FeatureMap& features) {
    const double tolerance =
        IsRegressor(options_.type) ? SolverOptions().tolerance : options_.tolerance;
    for (int step = 1;; ++step) {
      ASSIGN_OR_RETURN(const double gain, newton.Step());
      ASSIGN_OR_RETURN(const double squared_norm, SquaredNorm(features));
      solution_.gap = gain == 0 ? 0 : gain / (gain + newton.movement() + squared_norm);
      ++solution_.steps;
      done_ = solution_.steps / (solution_.steps + kExpectedSteps / 2);
      if (options_.on_gap) options_.on_gap(solution_.gap);
      if (solution_.gap < tolerance) return absl::OkStatus();
      auto reason = LimitReached(options_.limits, solution_.steps, start_);
      if (step == kMostNewtonSteps) reason = "stalled";
      if (!reason) continue;
      solution_.converged = false;
      return options_.limits.keep_unconverged ? absl::OkStatus()
                                              : GaveUp(*reason, solution_.gap, tolerance);
    }
  }

  bool PullsEnough() const {
    return SumOver(pool_, size(), [&](int64_t v) {
             const double range = problem_.variables[v].upper - problem_.variables[v].lower;
             const double pull = std::abs(problem_.coefficients[v]);
             return pull == 0 ? 0 : pull - kLeastMeanPull * range;
           }) >= 0;
  }

  DualProblems& problem_;
  ThreadPool& pool_;
  const SolverOptions& options_;
  const SolverClock::time_point start_;
  const Progress& progress_;
  double done_ = 0;
  const Progress stop_{[this](double /*fraction*/) { return progress_.Report(done_); }};
  PrimalPoint point_;
  Solution solution_;
};

class LowRankSolver final : public Solver {
 public:
  LowRankSolver(kernels::Context& context, const SolverJob& job)
      : Solver(context),
        options_(job.options),
        rows_(job.work.parts, options_.kernel.kind, context.pool()),
        accuracy_(rows_, context.device()),
        matrix_(rows_, context.pool()) {}

  absl::Status Solve(const ProblemSet& problems, const Progress& progress) override {
    int64_t most_centres = 0;
    for (const ProblemOutline& outline : problems.outlines) {
      most_centres =
          std::max(most_centres, outline.classes[0].vectors + outline.classes[1].vectors);
    }
    const double count = problems.outlines.size();
    for (int64_t p = 0; p < count; ++p) {
      RETURN_IF_ERROR(
          SolveOne(problems, p, most_centres, progress.Part(p / count, (p + 1) / count)));
    }
    return absl::OkStatus();
  }

  absl::Status Decide(const Fit& fit, std::span<const int32_t> rows, const Progress& progress,
                      const UseDecisions& use) override {
    const SingleMatrix vectors(
        matrix_.view(), std::vector<int32_t>(fit.support_rows.begin(), fit.support_rows.end()));
    ASSIGN_OR_RETURN(const auto predictor,
                     MakePredictor(fit.machine, vectors.view(), context().pool()));
    for (int64_t first = 0; first < rows.size(); first += kDecidedRowsAtOnce) {
      const int64_t end = std::min<int64_t>(first + kDecidedRowsAtOnce, rows.size());
      const SingleMatrix some(matrix_.view(), rows.subspan(first, end - first));
      RETURN_IF_ERROR(predictor->Decide(
          context(), some.view(), progress.Part(1.0 * first / rows.size(), 1.0 * end / rows.size()),
          [&](int64_t i, std::span<const double> decisions) { use(first + i, decisions); }));
    }
    return progress.Report(1);
  }

 private:
  // Every problem leaves room for `most_centres`, so a job that cannot fit fails at its first.
  absl::Status SolveOne(const ProblemSet& problems, int64_t p, int64_t most_centres,
                        const Progress& progress) {
    const ProblemOutline& outline = problems.outlines[p];
    const kernels::MatrixView& matrix = matrix_.view();
    ASSIGN_OR_RETURN(const kernels::Precision precision,
                     accuracy_.ForTraining(outline.kernel, outline.magnitudes, options_.tolerance));
    DualProblems problem = problems.Alone(p);
    const std::vector<int32_t> drawn = DrawCentres(outline, options_.seed);
    std::vector<int32_t> centres(drawn.size());
    std::ranges::transform(drawn, centres.begin(),
                           [&](int32_t v) { return problem.variables[v].row; });
    const int64_t held = KernelFeatures::Bytes(
        most_centres, matrix.columns, matrix.sparse() ? rows_.longest_row() : matrix.columns);
    RETURN_IF_ERROR(CheckBudget(
        context(), "training",
        held + KernelProducts::LeastBytes(context(), matrix, rows_.kind(), precision, centres)));

    LowRankProblem steps(problem, context().pool(), options_, start_, progress);
    KernelProducts products(context(), rows_, matrix, outline.kernel, precision, centres,
                            context().memory_budget() - held, steps.stop());
    ASSIGN_OR_RETURN(const auto features,
                     KernelFeatures::Create({context(), products, matrix, centres, outline.kernel,
                                             accuracy_.LargestKernelValue(outline.kernel),
                                             precision, steps.stop()}));
    ASSIGN_OR_RETURN(Solution solution, steps.Run(*features));
    std::ranges::fill(problem.coefficients, 0);
    for (size_t c = 0; c < drawn.size(); ++c) problem.coefficients[drawn[c]] = steps.weights()[c];
    solution.variables = problem.variables;
    solution.coefficients = problem.coefficients;
    solution.precision = precision;
    problems.take(p, solution);
    return progress.Report(1);
  }

  const SolverOptions& options_;
  const SolverClock::time_point start_ = SolverClock::now();
  const kernels::SvmRows rows_;
  const Accuracy accuracy_;
  const SingleMatrix matrix_;
};

bool Suits(const SolverJob& job) {
  return job.options.max_vectors && job.work.rows_each > *job.options.max_vectors;
}

DeviceDemand Demand(const SolverJob& job) {
  const Workload& work = job.work;
  const int64_t centres = *job.options.max_vectors;
  int64_t columns = 0;
  int64_t longest = 0;
  int64_t stored = 0;
  for (const kernels::MatrixView& part : work.parts) {
    columns = std::max(columns, part.columns);
    longest = std::max(longest, LongestRow(part));
    stored += part.stored_values();
  }
  DeviceDemand demand =
      ResidentDemand(job.options.kernel.kind, work.parts,
                     KernelFeatures::Bytes(centres, std::min(columns, stored), longest));
  demand.operations = kExpectedProducts * OperationsPerKernelValue(work.parts.front()) *
                      work.rows_each * centres * work.machines;
  return demand;
}

std::unique_ptr<Solver> Make(kernels::Context& context, const SolverJob& job) {
  return std::make_unique<LowRankSolver>(context, job);
}

}  // namespace

constinit const SolverKind kLowRankSolver = {Suits, Demand, Make, NewtonMethod::kBytesPerVariable};

}  // namespace ballast::svm
