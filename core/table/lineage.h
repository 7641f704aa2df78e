// Oversampling adds these columns to say where a row came from. They give away the row's class, and
// a table to predict lacks them, so they become a label or a feature only if the user asks.

#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace ballast::table {

inline constexpr std::string_view kBaseColumn = "ballast_base";
inline constexpr std::string_view kStepColumn = "ballast_step";
inline constexpr std::array<std::string_view, 4> kLineageColumns = {
    "ballast_synthetic", kBaseColumn, "ballast_neighbor", kStepColumn};

inline bool IsLineage(std::string_view name) {
  return std::ranges::find(kLineageColumns, name) != kLineageColumns.end();
}

}  // namespace ballast::table
