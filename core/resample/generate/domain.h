// The values that one numeric feature can have, as far as its cells tell. A wrong guess here makes
// new rows less varied, but never gives one a value that is farther from the real ones.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/arithmetic.h"

namespace ballast::resample {

class Domain {
 public:
  // Allows any number.
  Domain() = default;
  // Returns the domain of a column with two values, such as a one-hot column. A new row copies all
  // its flags from one parent, so Step and Add are not used for them.
  static Domain Flag();
  // Returns the domain of `cells` and of `zeros` further zeros. NaN is a missing cell. The domain
  // has bounds only if `bounded` is set, since a value between two parents needs none.
  static Domain Of(std::span<const double> cells, int64_t zeros, bool bounded);

  bool is_flag() const { return is_flag_; }
  // Returns whether Step and Add never replace a value.
  bool AllowsAnyNumber() const;

  // Returns, in ascending order, the values such as 999 or -1 that lie apart from the rest and so
  // measure nothing.
  const std::vector<double>& codes() const { return codes_; }
  bool IsCode(double cell) const { return cell < codes_below_ || cell > codes_above_; }

  // These return the value to use in place of base + step * (neighbor - base), or of base + noise.
  // They return nothing if that value can stay, or if a parent's value is NaN.
  std::optional<double> Step(double base, double neighbor, double step) const;
  std::optional<double> Add(double base, double noise) const;

 private:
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
