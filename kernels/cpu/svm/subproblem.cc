#include "kernels/cpu/svm/subproblem.h"

#include <algorithm>
#include <limits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/svm/subproblem.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
//
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ballast::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Real>
class Minimizer {
 public:
  explicit Minimizer(Subproblem<Real>& problem)
      : problem_(problem),
        sides_(problem.sides.empty() ? 1 : 2),
        diagonal_(problem.pitch, 0),
        rise_bar_(sides_ * problem.pitch, kInfinity),
        fall_bar_(sides_ * problem.pitch, kInfinity) {
    for (int64_t v = 0; v < problem.to_rise.size(); ++v) {
      diagonal_[v] = Row(v)[v];
      Move(v, 0);
    }
  }

  int Run(InnerTolerance tolerance) {
    int64_t rose = 0;
    int64_t fell = 0;
    double step = 0;
    int steps = 0;
    for (int turn = 0, idle = 0; idle < sides_ && steps < kMaxStepsPerRound; ++turn) {
      turn_ = (turn & (sides_ - 1)) * problem_.pitch;
      const int64_t rising = StepAndFindRising(rose, fell, std::exchange(step, 0));
      const int64_t falling =
          rising < 0 ? -1
                     : FindFalling(rising, steps < kEarlySteps ? tolerance.early : tolerance.late);
      idle = falling < 0 ? idle + 1 : 0;
      if (falling < 0) continue;
      const Real own = diagonal_[rising] + diagonal_[falling];
      const Real shared = 2 * Row(rising)[falling];
      const Real factor = problem_.relaxed ? Relaxation(shared / own) : 1;
      const Real slope = problem_.gradient[falling] - problem_.gradient[rising];
      step = std::min<double>({problem_.to_rise[rising], problem_.to_fall[falling],
                               factor * slope / UsableCurvature(own - shared)});
      Move(rose = rising, step);
      Move(fell = falling, -step);
      ++steps;
    }
    return steps;
  }

 private:
  using Tag = hn::CappedTag<Real, 16>;
  static constexpr Real kInfinity = std::numeric_limits<Real>::infinity();

  const Real* Row(int64_t v) const { return &problem_.kernel[v * problem_.pitch]; }

  void Move(int64_t v, double by) {
    const int64_t at = (sides_ == 1 ? 0 : problem_.sides[v] * problem_.pitch) + v;
    rise_bar_[at] = (problem_.to_rise[v] -= by) > 0 ? 0 : kInfinity;
    fall_bar_[at] = (problem_.to_fall[v] += by) > 0 ? 0 : kInfinity;
  }

  // The first variable with the highest score, or -1 if all are minus infinity.
  template <typename Score>
  HWY_INLINE int64_t Best(const Score& score) const {
    const Tag d;
    auto best = hn::Set(d, -kInfinity);
    auto where = hn::Set(d, -1);
    auto here = hn::Iota(d, 0);
    for (int64_t at = 0, end = problem_.pitch; at < end; at += hn::Lanes(d)) {
      const auto scores = score(at);
      where = hn::IfThenElse(hn::Gt(scores, best), here, where);
      best = hn::Max(best, scores);
      here = hn::Add(here, hn::Set(d, hn::Lanes(d)));
    }
    const auto winners = hn::Ge(best, hn::MaxOfLanes(d, best));
    const Real first = hn::ReduceMin(d, hn::IfThenElse(winners, where, hn::Set(d, kInfinity)));
    return first < kInfinity ? static_cast<int64_t>(first) : -1;
  }

  // Applies the last step to the gradient, and finds the lowest that can rise.
  int64_t StepAndFindRising(int64_t rose, int64_t fell, Real step) {
    const Tag d;
    return Best([&, gradient = problem_.gradient.data(), bar = &rise_bar_[turn_], up = Row(rose),
                 down = Row(fell)](int64_t at) HWY_ATTR {
      const auto change = hn::Sub(hn::LoadU(d, up + at), hn::LoadU(d, down + at));
      const auto moved = hn::MulAdd(hn::Set(d, step), change, hn::LoadU(d, gradient + at));
      hn::StoreU(moved, d, gradient + at);
      return hn::Neg(hn::Add(moved, hn::LoadU(d, bar + at)));
    });
  }

  // The partner that lowers the objective most, or -1 if the gap is below the tolerance.
  int64_t FindFalling(int64_t rising, Real tolerance) const {
    const Tag d;
    const auto lowest = hn::Set(d, problem_.gradient[rising]);
    const auto own = hn::Set(d, diagonal_[rising]);
    auto gap = hn::Zero(d);
    const int64_t falling = Best([&, row = Row(rising)](int64_t at) HWY_ATTR {
      const auto slope = hn::Sub(hn::Sub(hn::LoadU(d, &problem_.gradient[at]), lowest),
                                 hn::LoadU(d, &fall_bar_[turn_ + at]));
      gap = hn::Max(gap, slope);
      const auto curvature = hn::MulAdd(hn::Set(d, -2), hn::LoadU(d, row + at),
                                        hn::Add(own, hn::LoadU(d, &diagonal_[at])));
      const auto gain =
          hn::Div(hn::Mul(slope, slope), hn::Max(curvature, hn::Set(d, kLeastCurvature)));
      return hn::IfThenElse(hn::Gt(slope, hn::Zero(d)), gain, hn::Set(d, -kInfinity));
    });
    return hn::ReduceMax(d, gap) >= tolerance ? falling : -1;
  }

  Subproblem<Real>& problem_;
  const int sides_;
  int64_t turn_ = 0;  // Where the bars start of the side whose turn it is.
  Buffer<Real> diagonal_;
  // For each side: 0 where a coefficient of its own can move that way, and otherwise infinite.
  Buffer<Real> rise_bar_;
  Buffer<Real> fall_bar_;
};

template <typename Real>
int MinimizeFor(Subproblem<Real>& problem, InnerTolerance tolerance) {
  return Minimizer<Real>(problem).Run(tolerance);
}

}  // namespace
}  // namespace ballast::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ballast::kernels::cpu {

template <typename Real>
int Minimize(Subproblem<Real>& problem, InnerTolerance tolerance) {
  HWY_EXPORT_T(Table, MinimizeFor<Real>);
  return HWY_DYNAMIC_DISPATCH_T(Table)(problem, tolerance);
}

template int Minimize(Subproblem<float>&, InnerTolerance);
template int Minimize(Subproblem<double>&, InnerTolerance);

}  // namespace ballast::kernels::cpu
#endif  // HWY_ONCE
