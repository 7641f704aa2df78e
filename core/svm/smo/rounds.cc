#include "core/svm/smo/rounds.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "base/status_macros.h"
#include "core/svm/optimality.h"
#include "core/svm/work_limit.h"

namespace ballast::svm {
namespace {

using kernels::DualProblem;
using kernels::DualProblems;
using kernels::Expansion;

// Between two chances to cancel, so many of a problem's targets take in so many of its terms.
constexpr double kLeastTargetsAtOnce = 256;
constexpr double kMostTargetsAtOnce = 1 << 20;
constexpr int64_t kCpuTermsAtOnce = 4096;
constexpr int64_t kGpuTermsPerComputeUnit = 1024;
constexpr double kLargestRoundSet = 1024;
constexpr int64_t kItemsPerTask = 64 * kKiB;

template <typename T>
std::span<T> Piece(std::span<T> all, int64_t first, int64_t most) {
  const int64_t begin = std::min<int64_t>(first, all.size());
  return all.subspan(begin, std::min<int64_t>(most, all.size() - begin));
}

// A started batch no longer looks at the coefficients and gradients that it was given.
absl::Status Read(kernels::DualBatch& running, std::span<const Convergence> convergences,
                  std::span<const int32_t> started, DualProblems& batch) {
  batch.coefficients.resize(batch.variables.size());
  batch.gradients.resize(batch.variables.size());
  RETURN_IF_ERROR(running.Read(batch.coefficients, batch.gradients));
  if (!batch.two_sided()) return absl::OkStatus();
  for (const int32_t p : started) {
    const DualProblem& problem = batch.list[p];
    for (double& gradient : PartOf(batch.gradients, problem).subspan(problem.split)) {
      gradient -= convergences[p].shift();
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RoundRunner::Round(const DualProblems& batch, kernels::DualBatch& running,
                                std::span<const int32_t> active, double tolerance,
                                std::span<kernels::DualState> found, const Progress& stop) {
  for (size_t first = 0, end = 0; first < active.size(); first = end) {
    if (first > 0) RETURN_IF_ERROR(stop.Report(0));
    double values = 0;
    for (; end < active.size(); ++end) {
      const double size = batch.list[active[end]].size;
      const double more = size * std::min(size, kLargestRoundSet);
      if (end > first && values + more > round_values_.work()) break;
      values += more;
    }
    // A round returns once the one before it has ended.
    RETURN_IF_ERROR(round_values_.Measure(std::exchange(queued_values_, values), [&] {
      return running.Round(active.subspan(first, end - first), tolerance,
                           found.subspan(first, end - first), stop);
    }));
  }
  return absl::OkStatus();
}

absl::Status RoundRunner::Run(DualProblems& batch, std::span<Convergence> convergences,
                              const Progress& progress) {
  std::vector<int32_t> started;
  for (int32_t p = 0; p < batch.count(); ++p) {
    if (!convergences[p].ended()) started.push_back(p);
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<kernels::DualBatch> running, rows_.Start(batch));
  queued_values_ = 0;
  const auto done = [&] {
    double sum = 0;
    for (const Convergence& convergence : convergences) sum += convergence.done();
    return sum / convergences.size();
  };
  std::vector<kernels::DualState> found;
  for (std::vector<int32_t> active = started; !active.empty();) {
    found.resize(active.size());
    RETURN_IF_ERROR(Round(batch, *running, active, convergences[active.front()].tolerance(), found,
                          progress.Part(done(), 1)));
    double gap = 0;
    for (size_t i = 0; i < active.size(); ++i) {
      RETURN_IF_ERROR(convergences[active[i]].Observe(found[i]));
      gap = std::max(gap, found[i].gap);
    }
    if (std::ranges::any_of(active, [&](int32_t p) { return convergences[p].needs_check(); })) {
      RETURN_IF_ERROR(Read(*running, convergences, started, batch));
    }
    for (const int32_t p : active) {
      if (!convergences[p].needs_check()) continue;
      const Optimality now = MeasureOptimality(batch, p, context_.pool());
      RETURN_IF_ERROR(convergences[p].CheckForStall(now.objective, DualityGap(batch, p, now)));
    }
    if (options_.on_gap) options_.on_gap(gap);
    std::erase_if(active, [&](int32_t p) { return convergences[p].ended(); });
    RETURN_IF_ERROR(progress.Report(done()));
  }
  return Read(*running, convergences, started, batch);
}

absl::Status RoundRunner::FindGradients(DualProblems& batch, const Progress& progress) {
  Buffer<int32_t> targets(batch.variables.size());
  batch.gradients.resize(targets.size());
  context_.pool().ForRanges(targets.size(), kItemsPerTask, [&](int64_t begin, int64_t end) {
    for (int64_t v = begin; v < end; ++v) {
      targets[v] = batch.variables[v].row;
      batch.gradients[v] = batch.variables[v].linear;
    }
  });
  Buffer<int32_t> terms(targets.size());
  Buffer<double> weights(targets.size());
  std::vector<Sums> all(batch.count());
  context_.pool().ForRanges(batch.count(), 1, [&](int64_t p, int64_t /*end*/) {
    const DualProblem& problem = batch.list[p];
    int64_t next = problem.start;
    for (int64_t v = problem.start; v < problem.start + problem.size; ++v) {
      terms[next] = targets[v];
      weights[next] = batch.coefficients[v];
      next += batch.coefficients[v] != 0;
    }
    all[p] = {.kernel = problem.kernel,
              .terms = PartOf(terms, problem).first(next - problem.start),
              .targets = PartOf(targets, problem),
              .weights = PartOf(weights, problem).first(next - problem.start),
              .sums = PartOf(batch.gradients, problem)};
  });
  return Add(all, progress);
}

absl::Status RoundRunner::Add(std::span<const Sums> all, const Progress& progress) {
  const kernels::DeviceInfo& device = context_.device();
  const int64_t terms_at_once =
      device.is_gpu ? kGpuTermsPerComputeUnit * device.compute_units : kCpuTermsAtOnce;
  int64_t term_pieces = 0;
  int64_t most_targets = 0;
  double terms_in_piece = 1;
  for (const Sums& own : all) {
    term_pieces = std::max(term_pieces, CeilDiv(own.terms.size(), terms_at_once));
    most_targets = std::max(most_targets, std::ssize(own.targets));
    terms_in_piece += std::min(std::ssize(own.terms), terms_at_once);
  }
  // No sum depends on how the targets are divided.
  const int64_t targets_at_once =
      std::clamp(values_at_once_ / terms_in_piece, kLeastTargetsAtOnce, kMostTargetsAtOnce);
  const int64_t pieces = term_pieces * CeilDiv(most_targets, targets_at_once);
  Buffer<double> sums;
  for (int64_t piece = 0; piece < pieces; ++piece) {
    // Without its gradients, a machine cannot even be kept.
    if (!options_.limits.keep_unconverged && OutOfTime(options_.limits, start_)) {
      return absl::FailedPreconditionError(
          absl::StrFormat("the solver reached its limit of %g seconds while computing gradients",
                          *options_.limits.seconds));
    }
    const int64_t first_term = piece % term_pieces * terms_at_once;
    const int64_t first_target = piece / term_pieces * targets_at_once;
    std::vector<Expansion::Group> groups;
    std::vector<int32_t> terms;
    std::vector<int32_t> targets;
    std::vector<double> weights;
    const auto append = [](auto from, auto& to) {
      to.insert(to.end(), from.begin(), from.end());
      return Expansion::Range{std::ssize(to) - std::ssize(from), static_cast<int32_t>(from.size())};
    };
    for (const Sums& own : all) {
      append(Piece(own.weights, first_term, terms_at_once), weights);
      groups.push_back({own.kernel, append(Piece(own.terms, first_term, terms_at_once), terms),
                        append(Piece(own.targets, first_target, targets_at_once), targets)});
    }
    sums.resize(targets.size());
    RETURN_IF_ERROR(EvaluateInLaunches(
        rows_, {.groups = groups, .terms = terms, .targets = targets, .weights = weights}, sums,
        progress.Part(1.0 * piece / pieces, 1), sum_values_));
    for (size_t g = 0; g < groups.size(); ++g) {
      const auto [start, size] = groups[g].targets;
      for (int64_t i = 0; i < size; ++i) all[g].sums[first_target + i] += sums[start + i];
    }
    RETURN_IF_ERROR(progress.Report((piece + 1.0) / pieces));
  }
  return absl::OkStatus();
}

}  // namespace ballast::svm
