// One new number from its parents'.

#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace ballast::resample {

inline constexpr double kLargestHalfFloat = 65504;

// Moves values of one type, and keeps them finite and in its range.
template <typename T>
struct Arithmetic;

template <std::floating_point T>
struct Arithmetic<T> {
  // A base that is NaN stays so.
  T Add(T base, double amount) const { return Clamp(base + amount); }

  // With a neighbour that is NaN, the base.
  T Step(T base, T neighbor, double step) const {
    const double value = base + step * (double{neighbor} - base);
    if (value >= least && value <= most) [[likely]] {
      return value;
    }
    if (std::isnan(neighbor)) return base;
    return Clamp((1 - step) * base + step * neighbor);  // The difference may have overflowed.
  }

  T Clamp(double value) const { return std::clamp(value, least, most); }

  double most = std::numeric_limits<T>::max();
  double least = -most;
};

// Only the distance moved is rounded, so all 64 bits of a base are kept. Rounding to the nearest
// has no bias, since steps are symmetric about one half, and it keeps 0/1 columns that belong
// together consistent, since all of them take the nearer parent's value.
template <std::integral T>
struct Arithmetic<T> {
  using Wide = std::conditional_t<sizeof(T) < sizeof(int64_t), int64_t, __int128_t>;

  T Add(T base, double amount) const {
    constexpr double kSpan = 4.0 * static_cast<double>(std::numeric_limits<T>::max());
    const auto whole = static_cast<Wide>(std::clamp(amount, -kSpan, kSpan) +  //
                                         std::copysign(0.5, amount));
    return std::clamp<Wide>(base + whole, std::numeric_limits<T>::min(),
                            std::numeric_limits<T>::max());
  }

  T Step(T base, T neighbor, double step) const {
    return Add(base, step * static_cast<double>(Wide{neighbor} - base));
  }
};

}  // namespace ballast::resample
