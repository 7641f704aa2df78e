// These functions draw amounts on either side of 0, with one line for each name. Their strings are
// plain text, as in html.h.

#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/report/html.h"

namespace ballast::report {

struct SignedBar {
  std::string name;
  double value = 0;
  std::optional<double> spread;  // This is drawn as a line to each side of the value.
};

struct BarStyle {
  std::string_view axis;
  // If true, the bars are changes of a score, whose colour shows their sign.
  bool signed_colours = true;
  // The axis covers at least this range, so that several charts can share it.
  double least = 0;
  double greatest = 0;
};

Markup SignedBars(std::span<const SignedBar> bars, const BarStyle& style);

// Holds one line of a swarm plot.
struct Swarm {
  struct Dot {
    double value = 0;
    std::optional<double>
        shade;  // This is from 0 for low to 1 for high. Without it, a dot is grey.
  };

  std::string name;
  std::vector<Dot> dots;
};

// Draws a dot for each value, and spreads the dots out where they crowd.
Markup Swarms(std::span<const Swarm> swarms, std::string_view axis);

}  // namespace ballast::report
