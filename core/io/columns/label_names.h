#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "absl/strings/match.h"

namespace ballast::io {

// The usual names of a label column, the most telling first.
inline constexpr std::array<std::string_view, 4> kLabelNames = {"label", "class", "target", "y"};

// Returns whether the name is one of those, in any letter case.
inline bool NamesALabel(std::string_view name) {
  return std::ranges::any_of(
      kLabelNames, [name](std::string_view known) { return absl::EqualsIgnoreCase(name, known); });
}

}  // namespace ballast::io
