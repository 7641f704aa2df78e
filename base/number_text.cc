#include "base/number_text.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace ballast {

std::string FormatCount(int64_t count) {
  std::string text = absl::StrCat(count);
  const int first_digit = count < 0 ? 1 : 0;
  for (int at = std::ssize(text) - 3; at > first_digit; at -= 3) text.insert(at, ",");
  return text;
}

std::string FormatMeasure(double value) {
  // Four digits would need an exponent here, and the whole number is easier to read.
  if (std::abs(value) >= 9999.5 && std::abs(value) < 1e12) return FormatCount(std::llround(value));
  const bool moderate = value == 0 || (std::abs(value) >= 0.0005 && std::abs(value) <= 1);
  return moderate ? absl::StrFormat("%.3f", value) : absl::StrFormat("%.4g", value);
}

}  // namespace ballast
