#include "core/svm/smo/smo_solver.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/svm/decisions.h"
#include "core/svm/optimality.h"
#include "core/svm/resource_estimate.h"
#include "core/svm/work_limit.h"

namespace ballast::svm {
namespace {

using kernels::DualProblem;
using kernels::DualProblems;
using kernels::DualVariable;
using kernels::Precision;

// Bounds the host's memory. A batch this large fills any device.
constexpr int64_t kMostBatchVariables = 1 << 24;
// The shares of the tolerance by which a boundary may be moved for its gap, and for rounding.
constexpr double kBoundaryShare = 0.5;
constexpr double kRoundingShare = 0.25;
constexpr double kToleranceStep = 4;
constexpr double kLeastTolerance = 1e-12;
// A large problem is tried in float32 if the estimate of its noise is at most this many times too
// high. The estimate puts every coefficient at its bound, and every kernel value at the largest.
constexpr double kTriedNoiseRatio = 32;

// Upper bounds on what any back end holds, in float64.
constexpr int64_t kBytesPerVariable = 64;
constexpr int64_t kLargestSet = 1024;
constexpr int64_t kSetPadding = 64;
constexpr int64_t kBytesPerSetMember = 64;

DeviceDemand Demand(const SolverJob& job) {
  const Workload& work = job.work;
  const int64_t each = (IsRegressor(job.options.type) ? 2 : 1) * work.rows_each;
  const int64_t problems =
      std::min<int64_t>(work.machines * PairCount(job.classes()), DualProblems::kMaxCount);
  const int64_t set = std::min(each + kSetPadding, kLargestSet);
  const int64_t variables = std::min(problems, work.machines * (job.classes() - 1)) * each;
  DeviceDemand demand =
      ResidentDemand(job.options.kernel.kind, work.parts,
                     variables * kBytesPerVariable + problems * set * kBytesPerSetMember);
  // CUDA and OpenCL hold the kernel matrix of every problem's working set at once.
  demand.memory_bytes += problems * set * set * int64_t{sizeof(double)};
  // Each variable moves about once, and each move meets every row of its problem.
  demand.operations =
      OperationsPerKernelValue(work.parts.front()) * work.rows_each * each * work.machines;
  return demand;
}

bool Suits(const SolverJob& /*job*/) { return true; }

std::unique_ptr<Solver> Make(kernels::Context& context, const SolverJob& job) {
  return std::make_unique<SmoSolver>(context, job);
}

}  // namespace

constinit const SolverKind kSmoSolver = {Suits, Demand, Make};

SmoSolver::SmoSolver(kernels::Context& context, const SolverJob& job, SolverClock::time_point start)
    : Solver(context),
      options_(job.options),
      start_(start),
      rows_(context, job.work.parts, options_.kernel.kind),
      sizes_(LargeSizes::For(context.device())) {
  if (options_.plain_rounds) sizes_.large = std::numeric_limits<int64_t>::max();
}

absl::Status SmoSolver::Solve(const ProblemSet& problems, const Progress& progress) {
  ASSIGN_OR_RETURN(const auto passes, PlanPasses(problems));
  RETURN_IF_ERROR(progress.Report(0));
  warm_sources_.clear();
  for (const ProblemOutline& outline : problems.outlines) {
    if (outline.after) ++warm_sources_[*outline.after].dependents;
  }
  const double count = problems.outlines.size();
  int64_t done = 0;
  for (const auto& [form, pass] : passes) {
    for (std::span<const int64_t> waiting = pass.problems; !waiting.empty();) {
      const std::span<const int64_t> chosen = NextBatch(problems, waiting, pass.footprint);
      const Progress part = progress.Part(done / count, (done + chosen.size()) / count);
      RETURN_IF_ERROR(SolveBatch(problems, chosen, form, part));
      waiting = waiting.subspan(chosen.size());
      done += chosen.size();
    }
  }
  return absl::OkStatus();
}

absl::Status SmoSolver::Decide(const Fit& fit, std::span<const int32_t> rows,
                               const Progress& progress, const UseDecisions& use) {
  RowForm form = fit.support_rows.empty() ? rows_.loaded() : RowForm{fit.precision};
  if (!fit.support_rows.empty() && fit.precision == Precision::kFloat32) {
    const Machine& machine = fit.machine;
    const Magnitudes magnitudes = {
        std::sqrt(std::inner_product(machine.coefficients.begin(), machine.coefficients.end(),
                                     machine.coefficients.begin(), 0.0))};
    if (rows_.Choose(machine.kernel, magnitudes, options_.tolerance).value_or(kWideRows) != form) {
      form = rows_.BestSingle(machine.kernel);
    }
  }
  ASSIGN_OR_RETURN(kernels::ResidentRows* const resident, rows_.Load(form));
  return DecideResident(context(), rows_.In(form), *resident, fit, rows, progress, use);
}

absl::StatusOr<RowForm> SmoSolver::FormFor(const ProblemOutline& outline) {
  ASSIGN_OR_RETURN(const RowForm form,
                   rows_.Choose(outline.kernel, outline.magnitudes, options_.tolerance));
  if (form != kWideRows || outline.variables < sizes_.large || outline.level_is_boundary ||
      options_.limits.iterations || options_.limits.seconds) {
    return form;
  }
  const RowForm tried = rows_.BestSingle(outline.kernel);
  const Magnitudes hoped = {outline.magnitudes.length / kTriedNoiseRatio,
                            outline.magnitudes.linear};
  const auto needed =
      rows_.AccuracyOf(tried).ForTraining(outline.kernel, hoped, options_.tolerance);
  return needed.ok() && *needed == Precision::kFloat32 ? tried : form;
}

bool SmoSolver::IsTrial(const ProblemOutline& outline, const RowForm& form) {
  return form != kWideRows &&
         rows_.Choose(outline.kernel, outline.magnitudes, options_.tolerance).value() == kWideRows;
}

absl::StatusOr<std::map<RowForm, SmoSolver::Pass>> SmoSolver::PlanPasses(
    const ProblemSet& problems) {
  std::map<RowForm, Pass> passes;
  std::vector<RowForm> forms;
  int64_t bytes = 0;
  for (const ProblemOutline& outline : problems.outlines) {
    ASSIGN_OR_RETURN(RowForm form, FormFor(outline));
    if (outline.after) form = std::max(form, forms[*outline.after]);
    passes[form].problems.push_back(forms.size());
    forms.push_back(form);
    if (IsTrial(outline, form)) {
      const auto wide =
          context().svm().Footprint(rows_.In(kWideRows), Precision::kFloat64, outline.variables);
      bytes = std::max(bytes, wide.Total(1, outline.variables));
    }
  }
  for (auto& [form, pass] : passes) {
    int32_t largest = 0;
    for (const int64_t p : pass.problems)
      largest = std::max(largest, problems.outlines[p].variables);
    pass.footprint = context().svm().Footprint(rows_.In(form), form.precision, largest);
    bytes = std::max(
        {bytes, pass.footprint.Total(1, largest), pass.footprint.rows + problems.evaluation_bytes});
  }
  RETURN_IF_ERROR(CheckBudget(context(), "training", bytes));
  return passes;
}

absl::StatusOr<RoundRunner> SmoSolver::RunnerOn(const RowForm& form) {
  ASSIGN_OR_RETURN(kernels::ResidentRows* const resident, rows_.Load(form));
  return RoundRunner(context(), *resident, options_, start_,
                     KernelValuesAtOnce(context().device(), rows_.In(form), form.precision));
}

std::span<const int64_t> SmoSolver::NextBatch(const ProblemSet& problems,
                                              std::span<const int64_t> waiting,
                                              const kernels::SvmFootprint& footprint) const {
  const auto is_large = [&](int64_t problem) {
    return problems.outlines[problem].variables >= sizes_.large;
  };
  int64_t variables = problems.outlines[waiting[0]].variables;
  int64_t count = 1;
  for (; count < waiting.size() && count < DualProblems::kMaxCount; ++count) {
    const ProblemOutline& outline = problems.outlines[waiting[count]];
    variables += outline.variables;
    if (variables > kMostBatchVariables || is_large(waiting[0]) || is_large(waiting[count]) ||
        footprint.Total(count + 1, variables) > context().memory_budget() ||
        (outline.after && std::ranges::binary_search(waiting.first(count), *outline.after))) {
      break;
    }
  }
  return waiting.first(count);
}

absl::StatusOr<DualProblems> SmoSolver::Write(const ProblemSet& problems,
                                              std::span<const int64_t> chosen, RoundRunner& runner,
                                              const Progress& progress) {
  DualProblems batch;
  int64_t variables = 0;
  bool from_zero = true;
  std::vector<bool> knows_gradients;
  for (const int64_t p : chosen) {
    const ProblemOutline& outline = problems.outlines[p];
    batch.list.push_back(
        {outline.kernel, variables, outline.variables, outline.split, options_.plain_rounds});
    variables += outline.variables;
    from_zero &= outline.from_zero && !outline.after;
    knows_gradients.push_back(
        outline.from_zero &&
        (!outline.after || warm_sources_[*outline.after].form == rows_.loaded()));
  }
  batch.variables.resize(variables);
  batch.coefficients.resize(from_zero ? 0 : variables);
  batch.gradients.resize(batch.coefficients.size());
  context().pool().ForRanges(batch.count(), 1, [&](int64_t p, int64_t /*end*/) {
    const auto own = PartOf(batch.variables, batch.list[p]);
    const auto start = from_zero ? std::span<double>() : PartOf(batch.coefficients, batch.list[p]);
    std::ranges::fill(start, 0);
    problems.write(chosen[p], own, start);
    if (from_zero) return;
    const auto gradients = PartOf(batch.gradients, batch.list[p]);
    if (const auto after = problems.outlines[chosen[p]].after) {
      warm_sources_.at(*after).start->Write(own, start, gradients);
    } else {
      std::ranges::transform(own, gradients.begin(), &DualVariable::linear);
    }
  });
  for (const int64_t p : chosen) {
    const auto after = problems.outlines[p].after;
    if (after && --warm_sources_[*after].dependents == 0) warm_sources_.erase(*after);
  }
  if (std::ranges::count(knows_gradients, false) == 0) return batch;
  // A problem keeps the gradients that it knows, or its bits would depend on the rest of the batch.
  const Buffer<double> known = batch.gradients;
  RETURN_IF_ERROR(runner.FindGradients(batch, progress.Part(0, 0)));
  for (int p = 0; p < batch.count(); ++p) {
    if (!knows_gradients[p]) continue;
    std::ranges::copy(PartOf(known, batch.list[p]), PartOf(batch.gradients, batch.list[p]).begin());
  }
  return batch;
}

absl::Status SmoSolver::SolveBatch(const ProblemSet& problems, std::span<const int64_t> chosen,
                                   const RowForm& form, const Progress& progress) {
  ASSIGN_OR_RETURN(RoundRunner runner, RunnerOn(form));
  RETURN_IF_ERROR(progress.Report(0));
  ASSIGN_OR_RETURN(DualProblems batch, Write(problems, chosen, runner, progress));
  std::vector<Convergence> convergences;
  convergences.reserve(batch.count());
  for (const DualProblem& problem : batch.list)
    convergences.push_back(runner.NewConvergence(problem.size));
  RowForm reached = form;
  if (IsTrial(problems.outlines[chosen.front()], form)) {
    ASSIGN_OR_RETURN(reached, SolveOnTrial(form, batch, convergences.front(), progress));
  } else if (batch.largest() >= sizes_.large) {
    RETURN_IF_ERROR(SolveLarge(runner, sizes_, batch, convergences.front(), progress));
  } else {
    RETURN_IF_ERROR(runner.Run(batch, convergences, progress));
  }
  if (problems.outlines[chosen.front()].level_is_boundary) {
    RETURN_IF_ERROR(RefineBoundaries(runner, batch, convergences, progress.Part(1, 1)));
  }
  return context().pool().ForEach(batch.count(), [&](int64_t p) -> absl::Status {
    ASSIGN_OR_RETURN(const Solution solution,
                     Summarize(problems.outlines[chosen[p]], reached, batch, p, convergences[p]));
    if (const auto source = warm_sources_.find(chosen[p]); source != warm_sources_.end()) {
      source->second.form = reached;
      source->second.start.emplace(solution.variables, solution.coefficients,
                                   PartOf(batch.gradients, batch.list[p]));
    }
    problems.take(chosen[p], solution);
    return absl::OkStatus();
  });
}

absl::StatusOr<RowForm> SmoSolver::SolveOnTrial(const RowForm& form, DualProblems& problem,
                                                Convergence& convergence,
                                                const Progress& progress) {
  {
    ASSIGN_OR_RETURN(RoundRunner single, RunnerOn(form));
    convergence.BeginTrial();
    RETURN_IF_ERROR(SolveLarge(single, sizes_, problem, convergence, progress));
  }
  const Progress rest = progress.Part(1, 1);
  ASSIGN_OR_RETURN(RoundRunner wide, RunnerOn(kWideRows));
  ASSIGN_OR_RETURN(const double error, SampledGradientError(wide, problem, rest));
  if (!convergence.gave_up() && error <= kRoundingShare * options_.tolerance) return form;
  convergence.EndTrial();
  RETURN_IF_ERROR(wide.FindGradients(problem, rest));
  RETURN_IF_ERROR(SolveLarge(wide, sizes_, problem, convergence, rest));
  return kWideRows;
}

// Far from its rows an RBF machine's sum is 0, so its level is the whole range of the decision
// values outside. A narrow kernel makes that small.
absl::Status SmoSolver::RefineBoundaries(RoundRunner& runner, DualProblems& batch,
                                         std::span<Convergence> convergences,
                                         const Progress& progress) const {
  double tolerance = options_.tolerance;
  while ((tolerance /= kToleranceStep) >= kLeastTolerance) {
    bool unfinished = false;
    for (int p = 0; p < batch.count(); ++p) {
      if (convergences[p].gave_up()) continue;
      const Optimality found = MeasureOptimality(batch, p, context().pool());
      const bool rbf = batch.list[p].kernel.kind == KernelKind::kRbf;
      const double range = rbf ? std::min(found.levels[0], 1.0) : 1;
      if (found.gap() < kBoundaryShare * options_.tolerance * range) continue;
      convergences[p].Resume(tolerance);
      unfinished = true;
    }
    if (!unfinished) break;
    RETURN_IF_ERROR(runner.Run(batch, convergences, progress));
  }
  return absl::OkStatus();
}

absl::StatusOr<Solution> SmoSolver::Summarize(const ProblemOutline& outline, const RowForm& form,
                                              DualProblems& batch, int problem,
                                              const Convergence& convergence) const {
  const Accuracy accuracy = rows_.AccuracyOf(form);
  ASSIGN_OR_RETURN(Solution solution,
                   FinishSolution(batch, problem, accuracy, options_, context().pool()));
  solution.steps = convergence.steps();
  solution.rounds = convergence.rounds();
  // The round that showed a limit still ran, and may have been enough.
  solution.converged = !convergence.gave_up() || solution.gap < options_.tolerance;
  solution.precision = form.precision;
  if (outline.level_is_boundary) {
    const Optimality found = MeasureOptimality(batch, problem, context().pool());
    const double level = std::min(found.levels[0], found.sides[0].lowest);
    solution.levels[0] = level - accuracy.BoundaryError(outline.kernel, found.length, level,
                                                        kRoundingShare * options_.tolerance);
  }
  return solution;
}

}  // namespace ballast::svm
