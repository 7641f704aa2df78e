// The values that one numeric feature can have, as far as its cells tell. A wrong guess here makes
// new rows less varied, but never gives one a value that is farther from the real ones.

#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace ballast::resample {

class Domain {
 public:
  // Any number.
  Domain() = default;
  // Two values, such as those of a one-hot column. A new row copies all its flags from one parent,
  // so Step and Add are not for them.
  static Domain Flag();
  // The domain of `cells`, in which NaN is a missing one, and of as many more `zeros`. It has
  // bounds only if `bounded`, since a value between two parents needs none.
  static Domain Of(std::span<const double> cells, int64_t zeros, bool bounded);

  bool is_flag() const { return is_flag_; }
  // Whether Step and Add never return a value.
  bool AllowsAnyNumber() const;

  // The values, such as 999 or -1, that lie apart from the rest and so measure nothing. Ascending.
  const std::vector<double>& codes() const { return codes_; }
  bool IsCode(double cell) const { return cell < codes_below_ || cell > codes_above_; }

  // What to put in place of base + step * (neighbor - base), or of base + noise. Both return
  // nothing where that value can stay, and where a parent's is NaN.
  std::optional<double> Step(double base, double neighbor, double step) const;
  std::optional<double> Add(double base, double noise) const;

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  std::optional<double> Correct(double value) const;

  bool is_flag_ = false;
  bool is_whole_ = false;
  std::vector<double> levels_;  // Ascending. If there are any, they are the only values but codes.
  std::vector<double> codes_;
  double codes_below_ = -kInfinity;
  double codes_above_ = kInfinity;
  // A value beyond a bound becomes the cell, not a code, that is nearest to that bound.
  double lower_bound_ = -kInfinity;
  double upper_bound_ = kInfinity;
  double least_ = 0;
  double most_ = 0;
};

}  // namespace ballast::resample
