// How the summary and the report of an explanation show its figures.

#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/measure_titles.h"

namespace ballast {

// This follows a standard error, if the background came from a sample of the table.
inline constexpr std::string_view kBesideSampleError = ", not counting that of the sample of rows";

// Returns what an importance by that metric is, such as "Fall in ROC AUC".
inline std::string ImportanceTitle(std::string_view metric) {
  if (metric == "score_change") return "Mean change in the score";
  std::string title(MeasureTitle(metric));
  if (title.size() > 1 && absl::ascii_islower(title[1])) title[0] = absl::ascii_tolower(title[0]);
  return absl::StrCat(metric.ends_with("_error") ? "Rise in " : "Fall in ", title);
}

// Returns the decimal places at which a list of figures shows three digits of its largest.
inline int DecimalsFor(double largest) {
  constexpr double kMostDecimals = 12;
  if (largest <= 0) return 0;
  return std::clamp(2 - std::floor(std::log10(largest)), 0.0, kMostDecimals);
}

// Returns the figure with that many decimal places. One that rounds to 0 has no sign.
inline std::string FixedFigure(double value, int decimals) {
  const std::string size = absl::StrFormat("%.*f", decimals, std::abs(value));
  return value < 0 && size.find_first_not_of("0.") != std::string::npos ? "-" + size : size;
}

}  // namespace ballast
