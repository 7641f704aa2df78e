#include "core/svm/solver.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "kernels/svm/round.h"

namespace ballast::svm {
namespace {

using kernels::DualProblem;
using kernels::DualProblems;
using kernels::DualVariable;
using kernels::Expansion;
using kernels::Precision;

// The estimate of the noise is pessimistic, so it may exceed the tolerance by this factor.
constexpr double kNoisePerTolerance = 10;
// A hundredth of the margin.
constexpr double kHarmlessNoise = 0.01;
// Bounds the host's memory. A batch this large fills any device.
constexpr int64_t kMostBatchVariables = 1 << 24;
// Starting gradients take in so many of a problem's terms between two chances to cancel.
constexpr int32_t kTermsAtOnce = 4096;

// Fills in what follows from the coefficients of one side, whose gradients are off by `shift`.
void Summarize(int side, int32_t begin, int32_t end, std::span<const double> gradients,
               double shift, Solution& solution) {
  kernels::Extremes extremes;
  double free_sum = 0;
  int64_t free_count = 0;
  for (int32_t v = begin; v < end; ++v) {
    const DualVariable& variable = solution.variables[v];
    const double coefficient = solution.coefficients[v];
    const double gradient = gradients[v] - shift;
    const uint8_t freedom = kernels::FreedomOf(coefficient, variable.lower, variable.upper);
    solution.objective += coefficient * (gradient + variable.linear) / 2;
    extremes.Add(freedom, gradient);
    if (freedom == kernels::kFree) {
      free_sum += gradient;
      ++free_count;
    }
  }
  solution.gap = std::max(solution.gap, extremes.gap());
  solution.levels[side] = free_count > 0 ? free_sum / free_count : extremes.middle();
}

}  // namespace

Solver::Solver(kernels::Context& context, std::span<const kernels::MatrixView> parts,
               const TrainOptions& options)
    : context_(context),
      options_(options),
      rows_(parts, options.kernel.kind, context.pool()),
      accuracy_(rows_, context.device()) {}

absl::Status Solver::Solve(const ProblemSet& problems, const Progress& progress) {
  ASSIGN_OR_RETURN(const std::vector<Pass> passes, Plan(problems));
  RETURN_IF_ERROR(progress.Report(0));
  leads_.clear();
  for (const ProblemOutline& outline : problems.outlines) {
    if (outline.after) ++leads_[*outline.after].followers;
  }
  const double count = problems.outlines.size();
  int64_t done = 0;
  for (const Pass& pass : passes) {
    RETURN_IF_ERROR(Load(pass.precision));
    for (std::span<const int64_t> waiting = pass.problems; !waiting.empty();) {
      const std::span<const int64_t> chosen = NextBatch(problems, waiting, pass.footprint);
      const Progress part = progress.Part(done / count, (done + chosen.size()) / count);
      RETURN_IF_ERROR(SolveBatch(problems, chosen, part));
      waiting = waiting.subspan(chosen.size());
      done += chosen.size();
    }
  }
  return absl::OkStatus();
}

absl::Status Solver::Evaluate(const Expansion& expansion, std::span<double> sums) {
  if (expansion.terms.empty() || sums.empty()) {
    std::ranges::fill(sums, 0);
    return absl::OkStatus();
  }
  return resident_->Evaluate(expansion, sums);
}

absl::StatusOr<std::vector<Solver::Pass>> Solver::Plan(const ProblemSet& problems) const {
  std::vector<Pass> passes = {{Precision::kFloat32}, {Precision::kFloat64}};
  std::vector<bool> wide;
  for (const ProblemOutline& outline : problems.outlines) {
    ASSIGN_OR_RETURN(const Precision needed,
                     accuracy_.Choose(outline.kernel, outline.magnitudes,
                                      kNoisePerTolerance * options_.tolerance));
    wide.push_back(needed == Precision::kFloat64 || (outline.after && wide[*outline.after]));
    passes[wide.back()].problems.push_back(wide.size() - 1);
  }
  std::erase_if(passes, [](const Pass& pass) { return pass.problems.empty(); });
  int64_t bytes = 0;
  for (Pass& pass : passes) {
    int32_t largest = 0;
    for (const int64_t p : pass.problems)
      largest = std::max(largest, problems.outlines[p].variables);
    pass.footprint = context_.svm().Footprint(rows_, pass.precision, largest);
    bytes = std::max(
        {bytes, pass.footprint.Total(1, largest), pass.footprint.rows + problems.evaluation_bytes});
  }
  RETURN_IF_ERROR(CheckBudget(context_, "training", bytes));
  return passes;
}

absl::Status Solver::Load(Precision precision) {
  if (resident_ && precision == precision_) return absl::OkStatus();
  resident_.reset();
  precision_ = precision;
  ASSIGN_OR_RETURN(resident_, context_.svm().Load(rows_, precision));
  return absl::OkStatus();
}

std::span<const int64_t> Solver::NextBatch(const ProblemSet& problems,
                                           std::span<const int64_t> waiting,
                                           const kernels::SvmFootprint& footprint) const {
  int64_t variables = problems.outlines[waiting[0]].variables;
  int64_t count = 1;
  for (; count < waiting.size() && count < DualProblems::kMaxCount; ++count) {
    const ProblemOutline& outline = problems.outlines[waiting[count]];
    variables += outline.variables;
    if (variables > kMostBatchVariables ||
        footprint.Total(count + 1, variables) > context_.memory_budget() ||
        (outline.after && std::ranges::binary_search(waiting.first(count), *outline.after))) {
      break;
    }
  }
  return waiting.first(count);
}

absl::StatusOr<DualProblems> Solver::Write(const ProblemSet& problems,
                                           std::span<const int64_t> chosen,
                                           const Progress& progress) {
  DualProblems batch;
  int64_t variables = 0;
  bool from_zero = true;
  bool knows_gradients = true;
  for (const int64_t p : chosen) {
    const ProblemOutline& outline = problems.outlines[p];
    batch.list.push_back({outline.kernel, variables, outline.variables, outline.split});
    variables += outline.variables;
    from_zero &= outline.from_zero && !outline.after;
    knows_gradients &=
        outline.from_zero && (!outline.after || leads_[*outline.after].precision == precision_);
  }
  batch.variables.resize(variables);
  batch.coefficients.resize(from_zero ? 0 : variables);
  batch.gradients.resize(batch.coefficients.size());
  context_.pool().ForRanges(batch.count(), 1, [&](int64_t p, int64_t /*end*/) {
    const auto own = PartOf(batch.variables, batch.list[p]);
    const auto start = from_zero ? std::span<double>() : PartOf(batch.coefficients, batch.list[p]);
    std::ranges::fill(start, 0);
    problems.write(chosen[p], own, start);
    if (from_zero) return;
    const auto gradients = PartOf(batch.gradients, batch.list[p]);
    if (const auto after = problems.outlines[chosen[p]].after) {
      leads_.at(*after).start->Write(own, start, gradients);
    } else {
      std::ranges::transform(own, gradients.begin(), &DualVariable::linear);
    }
  });
  for (const int64_t p : chosen) {
    const auto after = problems.outlines[p].after;
    if (after && --leads_[*after].followers == 0) leads_.erase(*after);
  }
  if (!knows_gradients) RETURN_IF_ERROR(FindGradients(batch, progress));
  return batch;
}

absl::Status Solver::FindGradients(DualProblems& batch, const Progress& progress) {
  const int64_t variables = batch.variables.size();
  Buffer<int32_t> targets(variables);
  Buffer<double> sums(variables);
  const auto for_each_variable = [&](const auto& function) {
    context_.pool().ForRanges(variables, 64 * kKiB, [&](int64_t begin, int64_t end) {
      for (int64_t v = begin; v < end; ++v) function(v);
    });
  };
  for_each_variable([&](int64_t v) {
    targets[v] = batch.variables[v].row;
    batch.gradients[v] = batch.variables[v].linear;
  });
  std::vector<int32_t> taken(batch.count());  // Of each problem's variables.
  while (true) {
    std::vector<Expansion::Group> groups;
    std::vector<int32_t> terms;
    std::vector<double> weights;
    for (int p = 0; p < batch.count(); ++p) {
      const DualProblem& problem = batch.list[p];
      Expansion::Stretch own = {.start = std::ssize(terms)};
      for (int32_t& v = taken[p]; v < problem.size && own.size < kTermsAtOnce; ++v) {
        if (batch.coefficients[problem.start + v] == 0) continue;
        terms.push_back(targets[problem.start + v]);
        weights.push_back(batch.coefficients[problem.start + v]);
        ++own.size;
      }
      groups.push_back({problem.kernel, own, {problem.start, problem.size}});
    }
    if (terms.empty()) return absl::OkStatus();
    // Without its gradients, a machine cannot even be kept.
    if (!options_.limits.keep_unconverged && OutOfTime(options_.limits, start_)) {
      return absl::FailedPreconditionError(
          absl::StrFormat("the solver reached its limit of %g seconds before its first step",
                          *options_.limits.seconds));
    }
    RETURN_IF_ERROR(
        Evaluate({.groups = groups, .terms = terms, .targets = targets, .weights = weights}, sums));
    for_each_variable([&](int64_t v) { batch.gradients[v] += sums[v]; });
    RETURN_IF_ERROR(progress.Report(0));
  }
}

absl::Status Solver::SolveBatch(const ProblemSet& problems, std::span<const int64_t> chosen,
                                const Progress& progress) {
  ASSIGN_OR_RETURN(const DualProblems batch, Write(problems, chosen, progress));
  ASSIGN_OR_RETURN(const std::unique_ptr<kernels::DualBatch> running, resident_->Start(batch));
  std::vector<Course> courses;
  courses.reserve(batch.count());
  for (const DualProblem& problem : batch.list)
    courses.emplace_back(problem.size, options_, start_);
  RETURN_IF_ERROR(Drive(*running, courses, options_, progress));

  Buffer<double> coefficients(batch.variables.size());
  Buffer<double> gradients(batch.variables.size());
  RETURN_IF_ERROR(running->Read(coefficients, gradients));
  return context_.pool().ForEach(batch.count(), [&](int64_t p) -> absl::Status {
    const DualProblem& problem = batch.list[p];
    const Course& course = courses[p];
    Solution solution = {.variables = PartOf(batch.variables, problem),
                         .coefficients = PartOf(coefficients, problem),
                         .steps = course.state().steps,
                         .rounds = course.rounds(),
                         .precision = precision_};
    const int32_t split = problem.split == 0 ? problem.size : problem.split;
    const auto own = PartOf(gradients, problem);
    Summarize(0, 0, split, own, 0, solution);
    if (split < problem.size)
      Summarize(1, split, problem.size, own, course.state().shift, solution);
    // The round that showed a limit still ran, and may have been enough.
    solution.converged = !course.gave_up() || solution.gap < options_.tolerance;
    if (const auto lead = leads_.find(chosen[p]); lead != leads_.end()) {
      lead->second.precision = precision_;
      lead->second.start.emplace(solution.variables, solution.coefficients, own);
    }
    RETURN_IF_ERROR(Check(problem.kernel, solution));
    problems.take(chosen[p], solution);
    return absl::OkStatus();
  });
}

absl::Status Solver::Check(const kernels::KernelFunction& kernel, const Solution& solution) const {
  if (!std::isfinite(solution.objective + solution.levels[0] + solution.levels[1])) {
    return Overflow();
  }
  const std::span<const double> b = solution.coefficients;
  return accuracy_.CheckNoise(kernel,
                              std::sqrt(std::inner_product(b.begin(), b.end(), b.begin(), 0.0)),
                              std::max(kHarmlessNoise, kNoisePerTolerance * options_.tolerance));
}

absl::Status CheckBudget(const kernels::Context& context, const char* work, int64_t bytes) {
  if (bytes <= context.memory_budget()) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "%s needs %d bytes (%d MiB) of memory on %s, and may use %d: raise the limit, or choose "
      "another device",
      work, bytes, CeilDiv(bytes, kMiB), context.device().id, context.memory_budget()));
}

}  // namespace ballast::svm
