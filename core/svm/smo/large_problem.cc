#include "core/svm/smo/large_problem.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/status_macros.h"
#include "core/svm/optimality.h"
#include "core/svm/smo/restriction.h"
#include "kernels/svm/round.h"

namespace ballast::svm {
namespace {

using kernels::DualProblem;
using kernels::DualProblems;
using kernels::DualVariable;

// A sample has one variable in this many, each with bounds this many times as wide.
constexpr uint32_t kSampleRatio = 8;
constexpr double kSampleBounds = 2;
// A sample, and then the band, are solved to these shares of the gap at zero.
constexpr double kSampleShareOfGap = 0.1;
constexpr double kBandShareOfGap = 0.5;
// The band has this many variables for each support vector that the sample suggests.
constexpr double kBandPerVector = 0.6;
// Its width is read off about this many variables.
constexpr int64_t kWidthSamples = 16 * kKiB;
// A variable is in doubt until it is this many tolerances from violating the conditions.
constexpr double kActivePerTolerance = 10;
// Between two tries to shrink a problem, its gap falls by this factor.
constexpr double kGapStep = 3;
// An estimate is a poor machine, so none is made under a limit of fewer steps than this.
constexpr int64_t kLeastStepsPerVariable = 10;
constexpr int64_t kCheckedVariables = 4096;

// Raises the coefficients of the `band` from their lower bounds, lowest gradient first, by `total`
// in all. Returns whether they can take exactly that.
bool RaiseLowest(std::span<const int32_t> band, long double total, DualProblems& problem) {
  std::vector<std::pair<double, int32_t>> order(band.size());
  std::ranges::transform(band, order.begin(),
                         [&](int32_t v) { return std::pair(problem.gradients[v], v); });
  for (std::span rest = order; total > 0 && !rest.empty();) {
    const size_t half = (rest.size() + 1) / 2;
    std::ranges::nth_element(rest, rest.begin() + half - 1);
    long double room = 0;
    for (const auto& [gradient, v] : rest.first(half)) {
      room += problem.variables[v].upper - problem.variables[v].lower;
    }
    if (room <= total) {
      for (const auto& [gradient, v] : rest.first(half)) {
        problem.coefficients[v] = problem.variables[v].upper;
      }
      total -= room;
      rest = rest.subspan(half);
    } else if (half > 1) {
      rest = rest.first(half);
    } else {
      problem.coefficients[rest.front().second] += std::exchange(total, 0);
    }
  }
  return total == 0;
}

// Adds to the gradients of some `targets` in `to` the kernel values of the variables of `from`,
// times `weight(variable)`.
template <typename Weight>
absl::Status AddGradients(RoundRunner& runner, const DualProblems& from, const Weight& weight,
                          DualProblems& to, std::span<const int32_t> targets,
                          const Progress& progress) {
  ThreadPool& pool = runner.context().pool();
  Buffer<int32_t> terms =
      SelectVariables(from.largest(), pool, [&](int64_t v) { return weight(v) != 0; });
  Buffer<double> weights(terms.size());
  ForEachVariable(terms.size(), pool, [&](int64_t i) {
    weights[i] = weight(terms[i]);
    terms[i] = from.variables[terms[i]].row;
  });
  Buffer<int32_t> rows(targets.size());
  Buffer<double> sums(targets.size());
  ForEachVariable(targets.size(), pool, [&](int64_t i) {
    rows[i] = to.variables[targets[i]].row;
    sums[i] = to.gradients[targets[i]];
  });
  const RoundRunner::Sums all = {to.list.front().kernel, terms, rows, weights, sums};
  RETURN_IF_ERROR(runner.Add({&all, 1}, progress));
  ForEachVariable(targets.size(), pool, [&](int64_t i) { to.gradients[targets[i]] = sums[i]; });
  return absl::OkStatus();
}

Buffer<int32_t> AllVariables(const DualProblems& problem) {
  Buffer<int32_t> all(problem.variables.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

class LargeSolver {
 public:
  LargeSolver(RoundRunner& runner, const LargeSizes& sizes)
      : runner_(runner), sizes_(sizes), pool_(runner.context().pool()) {}

  absl::Status Solve(DualProblems& problem, Convergence& convergence, const Progress& progress) {
    const double tolerance = runner_.options().tolerance;
    Band band;
    if (problem.coefficients.empty()) {
      StartAtZero(problem);
      if (!MayBeCutShort(problem)) {
        ASSIGN_OR_RETURN(band, Estimate(problem, progress.Part(0, 0.6)));
      }
    }
    const Progress rounds = progress.Part(band.members.empty() ? 0.15 : 0.6, 1);
    do {
      const Buffer<double> coefficients = problem.coefficients;
      Buffer<double> gradients = problem.gradients;
      RETURN_IF_ERROR(Refine(problem, std::exchange(band, {}), tolerance, convergence, rounds));
      if (convergence.gave_up()) break;
      problem.gradients = std::move(gradients);
      const auto move = [&](int64_t v) { return problem.coefficients[v] - coefficients[v]; };
      RETURN_IF_ERROR(AddGradients(runner_, problem, move, problem, AllVariables(problem),
                                   Paused(convergence, rounds)));
    } while (MeasureOptimality(problem, 0, pool_).gap() >= tolerance);
    return absl::OkStatus();
  }

 private:
  // The variables that an estimate is least sure of, and how far to solve them before the others.
  struct Band {
    Buffer<int32_t> members;
    double tolerance = 0;
  };

  static Progress Paused(const Convergence& convergence, const Progress& progress) {
    return progress.Part(convergence.done(), convergence.done());
  }

  bool MayBeCutShort(const DualProblems& problem) const {
    const Limits& limits = runner_.options().limits;
    return limits.seconds ||
           limits.iterations.value_or(INT64_MAX) < kLeastStepsPerVariable * problem.largest();
  }

  void StartAtZero(DualProblems& problem) const {
    problem.coefficients.resize(problem.variables.size());
    problem.gradients.resize(problem.variables.size());
    ForEachVariable(problem.variables.size(), pool_, [&](int64_t v) {
      problem.coefficients[v] = 0;
      problem.gradients[v] = problem.variables[v].linear;
    });
  }

  // Moves a problem from zero to a start that puts each coefficient at the bound which a sample's
  // solution suggests. Leaves it at zero, and returns no band, if the sample suggests too little.
  absl::StatusOr<Band> Estimate(DualProblems& problem, const Progress& progress) {
    const int32_t size = problem.largest();
    const double first_gap = MeasureOptimality(problem, 0, pool_).gap();
    const Buffer<int32_t> drawn = SelectVariables(
        size, pool_, [&](int64_t v) { return kernels::Draw(v, size) < UINT32_MAX / kSampleRatio; });
    if (drawn.empty() || first_gap < runner_.options().tolerance) return Band();
    DualProblems sample = Restrict(problem, drawn, pool_);
    for (DualVariable& variable : sample.variables) {
      variable.lower *= kSampleBounds;
      variable.upper *= kSampleBounds;
    }
    Band band;
    if (sample.largest() >= sizes_.large) {
      ASSIGN_OR_RETURN(band, Estimate(sample, progress.Part(0, 0.05)));
    }
    Convergence convergence = runner_.NewConvergence(sample.largest());
    RETURN_IF_ERROR(
        Refine(sample, band, kSampleShareOfGap * first_gap, convergence, progress.Part(0.05, 0.1)));
    const Optimality found = MeasureOptimality(sample, 0, pool_);
    const int64_t vectors = sample.largest() - std::ranges::count(sample.coefficients, 0);
    // A start at the bounds is of no use unless most support vectors end there.
    if (convergence.gave_up() || vectors <= 2 * found.free_count) return Band();

    const auto weight = [&](int64_t i) { return sample.coefficients[i]; };
    RETURN_IF_ERROR(AddGradients(runner_, sample, weight, problem, AllVariables(problem),
                                 progress.Part(0.1, 0.25)));
    const double share = std::min(kBandPerVector * vectors / sample.largest(), 0.5);
    band = {PutAtBounds(problem, found.levels[0], share), kBandShareOfGap * first_gap};
    if (band.members.empty()) {
      StartAtZero(problem);
    } else {
      RETURN_IF_ERROR(runner_.FindGradients(problem, progress.Part(0.25, 1)));
    }
    return band;
  }

  // Raises the coefficients whose gradients are below about `level`, and lowers the others, so that
  // their sum is 0. Returns the `share` of them that are nearest to it, or none if that fails.
  Buffer<int32_t> PutAtBounds(DualProblems& problem, double level, double share) const {
    const int64_t size = problem.largest();
    const auto distance = [&](int64_t v) { return std::abs(problem.gradients[v] - level); };
    std::vector<double> distances;
    for (int64_t v = 0; v < size; v += 1 + size / kWidthSamples) distances.push_back(distance(v));
    const auto width = distances.begin() + static_cast<int64_t>(share * std::ssize(distances));
    std::ranges::nth_element(distances, width);
    const auto in_band = [&](int64_t v) { return distance(v) <= *width; };
    ForEachVariable(size, pool_, [&](int64_t v) {
      const bool raised = problem.gradients[v] < level && !in_band(v);
      problem.coefficients[v] = raised ? problem.variables[v].upper : problem.variables[v].lower;
    });
    Buffer<int32_t> band = SelectVariables(size, pool_, in_band);
    const long double sum =
        std::accumulate(problem.coefficients.begin(), problem.coefficients.end(), 0.0L);
    return RaiseLowest(band, -sum, problem) ? std::move(band) : Buffer<int32_t>();
  }

  absl::Status Refine(DualProblems& problem, const Band& band, double tolerance,
                      Convergence& convergence, const Progress& progress) {
    if (!band.members.empty()) {
      RETURN_IF_ERROR(SolvePart(problem, band.members, std::max(band.tolerance, tolerance),
                                convergence, progress));
    }
    return Shrink(problem, tolerance, convergence, progress);
  }

  // Solves a problem, leaving out the variables that are not in doubt whenever those are most.
  absl::Status Shrink(DualProblems& problem, double tolerance, Convergence& convergence,
                      const Progress& progress) {
    const DualProblem& own = problem.list.front();
    while (!convergence.gave_up()) {
      const Optimality now = MeasureOptimality(problem, 0, pool_);
      if (now.gap() < tolerance) break;
      double aim = tolerance;
      if (own.size >= sizes_.shrunk) {
        const Buffer<int32_t> members = ActiveSet(problem, now);
        if (members.size() <= own.size / 2) {
          RETURN_IF_ERROR(SolvePart(problem, members, tolerance, convergence, progress));
          continue;
        }
        aim = std::max(tolerance, now.gap() / kGapStep);
      }
      // A device's gap may differ in its last digits, and it must not see the problem as solved.
      convergence.Resume(std::min(aim, kernels::kShareOfTolerance * now.gap()));
      RETURN_IF_ERROR(runner_.Run(problem, {&convergence, 1}, progress));
    }
    return absl::OkStatus();
  }

  // The variables that are part of a violating pair, or nearly so.
  Buffer<int32_t> ActiveSet(const DualProblems& problem, const Optimality& now) const {
    const DualProblem& own = problem.list.front();
    const double slack = kActivePerTolerance * runner_.options().tolerance;
    return SelectVariables(own.size, pool_, [&](int64_t v) {
      const kernels::Extremes& side = now.sides[own.split != 0 && v >= own.split];
      const double coefficient = problem.coefficients[v];
      const double gradient = problem.gradients[v];
      return (coefficient < problem.variables[v].upper && gradient <= side.highest + slack) ||
             (coefficient > problem.variables[v].lower && gradient >= side.lowest - slack);
    });
  }

  // Solves for the `members` alone. The others' gradients then take in only their net moves.
  absl::Status SolvePart(DualProblems& problem, std::span<const int32_t> members, double tolerance,
                         Convergence& convergence, const Progress& progress) {
    DualProblems part = Restrict(problem, members, pool_);
    RETURN_IF_ERROR(Shrink(part, tolerance, convergence, progress));
    Buffer<uint8_t> is_member(problem.variables.size(), 0);
    ForEachVariable(members.size(), pool_, [&](int64_t i) { is_member[members[i]] = 1; });
    const Buffer<int32_t> others =
        SelectVariables(is_member.size(), pool_, [&](int64_t v) { return is_member[v] == 0; });
    const auto move = [&](int64_t i) {
      return part.coefficients[i] - problem.coefficients[members[i]];
    };
    RETURN_IF_ERROR(
        AddGradients(runner_, part, move, problem, others, Paused(convergence, progress)));
    ForEachVariable(members.size(), pool_, [&](int64_t i) {
      problem.coefficients[members[i]] = part.coefficients[i];
      problem.gradients[members[i]] = part.gradients[i];
    });
    return absl::OkStatus();
  }

  RoundRunner& runner_;
  const LargeSizes sizes_;
  ThreadPool& pool_;
};

}  // namespace

LargeSizes LargeSizes::For(const kernels::DeviceInfo& device) {
  // A GPU solves a working set in about the time that it takes to update 500,000 gradients.
  if (device.is_gpu) return {.large = 512 * kKiB, .shrunk = 64 * kKiB};
  return {.large = 32 * kKiB, .shrunk = 4 * kKiB};
}

absl::Status SolveLarge(RoundRunner& runner, const LargeSizes& sizes, DualProblems& problem,
                        Convergence& convergence, const Progress& progress) {
  return LargeSolver(runner, sizes).Solve(problem, convergence, progress);
}

absl::StatusOr<double> SampledGradientError(RoundRunner& runner, const DualProblems& problem,
                                            const Progress& progress) {
  ThreadPool& pool = runner.context().pool();
  const int32_t size = problem.largest();
  const double share = std::min(1.0 * kCheckedVariables / size, 1.0);
  const Buffer<int32_t> drawn = SelectVariables(
      size, pool, [&](int64_t v) { return kernels::Draw(v, size) <= share * UINT32_MAX; });
  DualProblems sample = Restrict(problem, drawn, pool);
  for (size_t i = 0; i < drawn.size(); ++i) sample.gradients[i] = sample.variables[i].linear;
  const auto weight = [&](int64_t v) { return problem.coefficients[v]; };
  RETURN_IF_ERROR(AddGradients(runner, problem, weight, sample, AllVariables(sample), progress));
  double error = 0;
  for (size_t i = 0; i < drawn.size(); ++i) {
    error = std::max(error, std::abs(sample.gradients[i] - problem.gradients[drawn[i]]));
  }
  return error;
}

}  // namespace ballast::svm
