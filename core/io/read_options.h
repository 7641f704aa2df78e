#pragma once

#include <optional>

#include "core/io/format.h"

namespace ballast::io {

// Overrides of what a Source would otherwise guess.
struct ReadOptions {
  std::optional<Format> format;
  // Delimited text: whether a row names the columns.
  std::optional<bool> header;
  // Delimited text: what separates cells. A space stands for any run of spaces and tabs.
  std::optional<char> delimiter;
};

}  // namespace ballast::io
