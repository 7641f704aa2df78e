#include "kernels/cpu/svm/problem_state.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "base/cancellation.h"
#include "kernels/cpu/svm/subproblem.h"

namespace ballast::kernels::cpu {
namespace {

// A score, of which the lowest is best, and a variable.
using Candidate = std::pair<double, int32_t>;
using Candidates = std::array<Candidate, kSetCapacity>;

// What to add to a score. Looked up, since a branch would often be mispredicted.
double Bar(bool allowed) {
  static constexpr std::array<double, 2> kBars = {kInfinity, 0};
  return kBars[allowed];
}

}  // namespace

ProblemState::ProblemState(const DualProblems& problems, const DualProblem& own)
    : kernel_(own.kernel),
      variables_(PartOf(problems.variables, own)),
      split_(own.split),
      relaxed_(own.size >= kLeastRelaxedSize && own.plain_steps == 0),
      rows_(own.size),
      coefficients_(own.size),
      gradients_(own.size),
      eligible_(own.size) {
  const bool from_zero = problems.coefficients.empty();
  for (int32_t v = 0; v < own.size; ++v) {
    PollCancellation(v);
    rows_[v] = variables_[v].row;
    coefficients_[v] = from_zero ? 0 : problems.coefficients[own.start + v];
    gradients_[v] = from_zero ? variables_[v].linear : problems.gradients[own.start + v];
    eligible_[v] = Freedom(v);
  }
}

uint8_t ProblemState::Freedom(int32_t v) const {
  return FreedomOf(coefficients_[v], variables_[v].lower, variables_[v].upper);
}

void ProblemState::Align() {
  std::array<Extremes, 2> sides;
  for (int32_t v = 0; v < variables_.size(); ++v) {
    sides[v >= split_].Add(eligible_[v] == 0 ? kFree : eligible_[v], gradients_[v]);
  }
  const double shift = sides[0].middle() - sides[1].middle();
  for (double& gradient : std::span(gradients_).subspan(split_)) gradient += shift;
  shift_ += shift;
}

// Each bucket offers its lowest finite score, and up to `quota` of them join the set.
template <typename Score>
void ProblemState::Admit(uint8_t way, int quota, const Score& score) {
  if (quota == 0) return;
  Candidates candidates;
  candidates.fill({kInfinity, 0});
  for (size_t v = 0; v < variables_.size(); ++v) {
    const double own = score(v) + Bar((eligible_[v] & way) != 0);
    if (own < candidates[v % kSetCapacity].first) candidates[v % kSetCapacity] = {own, v};
  }
  std::ranges::nth_element(candidates, candidates.begin() + quota);
  for (const auto& [own, v] : std::span(candidates).first(quota)) {
    if (own == kInfinity) continue;
    set_.push_back(v);
    eligible_[v] = 0;
  }
}

void ProblemState::Choose() {
  if (variables_.size() <= kSetCapacity) {
    set_.resize(variables_.size());
    std::iota(set_.begin(), set_.end(), 0);
    return;
  }
  const int samples = SampleQuota(kSetCapacity, set_.size());
  Admit(kCanRise, samples,
        [&](size_t v) { return Bar(gradients_[v] < middle_) - Draw(v, steps_); });
  Admit(kCanFall, samples,
        [&](size_t v) { return Bar(gradients_[v] > middle_) - Draw(v, steps_); });
  Admit(kCanRise, (kSetCapacity - set_.size()) / 2, [&](size_t v) { return gradients_[v]; });
  Admit(kCanFall, kSetCapacity - set_.size(), [&](size_t v) { return -gradients_[v]; });
}

template <typename Real>
ProblemState::Moves ProblemState::Solve(KernelMatrix<Real>& matrix, InnerTolerance tolerance,
                                        StopCheck& check) {
  Subproblem<Real> subproblem = {.pitch = RoundUp(set_.size(), kPanelRows), .relaxed = relaxed_};
  std::vector<int32_t> rows;
  for (const int32_t v : set_) {
    rows.push_back(rows_[v]);
    subproblem.gradient.push_back(gradients_[v] - middle_);
    if (split_ != 0) subproblem.sides.push_back(v >= split_);
    subproblem.to_rise.push_back(variables_[v].upper - coefficients_[v]);
    subproblem.to_fall.push_back(coefficients_[v] - variables_[v].lower);
  }
  subproblem.gradient.resize(subproblem.pitch, 0);
  subproblem.kernel.resize(set_.size() * subproblem.pitch);
  matrix.Block(kernel_, rows, subproblem.pitch, subproblem.kernel.data(), check);
  if (check.stopped()) return {};
  const int steps = Minimize<Real>(subproblem, tolerance);

  Moves moves;
  for (size_t i = 0; i < set_.size(); ++i) {
    const DualVariable& variable = variables_[set_[i]];
    const double now = CoefficientFromRoom(variable.lower, variable.upper, subproblem.to_fall[i],
                                           subproblem.to_rise[i]);
    const double before = std::exchange(coefficients_[set_[i]], now);
    if (now == before) continue;
    moves.rows.push_back(variable.row);
    moves.amounts.push_back(now - before);
  }
  if (!moves.rows.empty()) steps_ += steps;
  return moves;
}

void ProblemState::Keep() {
  for (const int32_t v : set_) eligible_[v] = Freedom(v);
  std::erase_if(set_, [&](int32_t v) { return eligible_[v] != kFree; });
  if (set_.size() > kSetCapacity / 2) set_.erase(set_.begin(), set_.end() - kSetCapacity / 2);
  for (const int32_t v : set_) eligible_[v] = 0;
}

template <typename Real>
DualState ProblemState::Round(KernelMatrix<Real>& matrix, double tolerance, StopCheck& check) {
  if (split_ != 0) Align();
  Choose();
  Extremes extremes;
  for (const int32_t v : set_) extremes.Add(Freedom(v), gradients_[v]);
  const DualState found = {.gap = extremes.gap(), .steps = steps_, .shift = shift_};
  if (found.gap >= tolerance) {
    middle_ = extremes.middle();
    const Moves moves = Solve(matrix, InnerTolerance::For(found.gap, tolerance), check);
    matrix.AddSums(kernel_, {.rows = moves.rows, .weights = moves.amounts.data()}, rows_,
                   gradients_.data(), check);
  }
  Keep();
  return found;
}

template DualState ProblemState::Round(KernelMatrix<float>&, double, StopCheck&);
template DualState ProblemState::Round(KernelMatrix<double>&, double, StopCheck&);

}  // namespace ballast::kernels::cpu
