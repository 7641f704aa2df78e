#include "core/report/explanation_charts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/importance_text.h"
#include "base/text.h"

namespace ballast::report {
namespace {

using absl::StrAppendFormat;

constexpr char kRaising[] = "#e07b1a";
constexpr char kLowering[] = "#1f63b5";
// From a low value to a high one, and then the colour of no value.
constexpr std::array<std::string_view, 6> kShades = {"#1f63b5", "#5f8fd0", "#a583b0",
                                                     "#e0935a", "#d9590b", "#8d99a6"};

// In pixels.
struct Layout {
  int names;  // The room for the names, on the left.
  int plot;
  int values;  // The room for the values, on the right.
  int line;
};
constexpr Layout kWideBars = {.names = 240, .plot = 560, .values = 150, .line = 24};
constexpr Layout kNarrowBars = {.names = 240, .plot = 200, .values = 66, .line = 22};
constexpr Layout kSwarmLayout = {.names = 240, .plot = 690, .values = 20, .line = 36};
constexpr int kAxisRoom = 40;
constexpr int kPixelsPerTick = 60;
constexpr int kDotSize = 4;
constexpr size_t kLongestName = 36;  // In bytes.

// Keeps both ends, since a name may end in a value.
std::string Shortened(std::string_view name) {
  if (name.size() <= kLongestName) return std::string(name);
  size_t head = kLongestName / 2 - 1;
  size_t tail = name.size() - head;
  while (head > 0 && ContinuesCharacter(name[head])) --head;
  while (tail < name.size() && ContinuesCharacter(name[tail])) ++tail;
  return absl::StrCat(name.substr(0, head), "…", name.substr(tail));
}

// An svg element with a horizontal axis that includes 0, and a line for each name.
class NamedLines {
 public:
  NamedLines(const Layout& layout, int lines, double least, double greatest, std::string_view axis)
      : layout_(layout), least_(std::min(least, 0.0)), range_(std::max(greatest, 0.0) - least_) {
    if (!std::isnormal(range_)) range_ = 1;
    const int height = lines * layout.line;
    svg =
        absl::StrFormat(R"(<svg role="img" aria-label="%s" width="%d" height="%d">)", Escape(axis),
                        layout.names + layout.plot + layout.values, height + kAxisRoom);
    const double step = TickStep(range_ * kPixelsPerTick / layout.plot);
    for (int tick = std::ceil(least_ / step); tick * step <= least_ + range_; ++tick) {
      StrAppendFormat(&svg,
                      R"(<path d="M%.1f 0v%d" stroke="%s"/>)"
                      R"(<text x="%.1f" y="%d" text-anchor="middle">%g</text>)",
                      X(tick * step), height, tick == 0 ? "#8d99a6" : "#e8ecf1", X(tick * step),
                      height + 15, tick * step);
    }
    StrAppendFormat(&svg, R"(<text x="%d" y="%d" text-anchor="middle">%s</text>)",
                    layout.names + layout.plot / 2, height + 33, Escape(axis));
  }

  double X(double value) const {
    return layout_.names + layout_.plot * ((value - least_) / range_);
  }
  double Y(int line) const { return (line + 0.5) * layout_.line; }

  void Name(int line, std::string_view name) {
    StrAppendFormat(&svg,
                    R"(<text x="%d" y="%.1f" text-anchor="end" fill="#1c2733">%s<title>%s</title>)"
                    "</text>",
                    layout_.names - 10, Y(line) + 4, Escape(Shortened(name)), Escape(name));
  }

  std::string svg;

 private:
  // Returns the next of 1, 2 and 5 times a power of ten.
  static double TickStep(double least) {
    const double power = std::pow(10, std::floor(std::log10(least)));
    for (const double factor : {1, 2, 5}) {
      if (factor * power >= least) return factor * power;
    }
    return 10 * power;
  }

  const Layout layout_;
  const double least_;
  double range_;
};

std::string ShadeKey(std::string_view colour, std::string_view name) {
  return absl::StrCat("<span class=key><b style=\"color:", colour, "\">●</b> ", name, "</span>");
}

}  // namespace

Markup SignedBars(std::span<const SignedBar> bars, const BarStyle& style) {
  double least = style.least;
  double greatest = style.greatest;
  for (const SignedBar& bar : bars) {
    least = std::min(least, bar.value - bar.spread.value_or(0));
    greatest = std::max(greatest, bar.value + bar.spread.value_or(0));
  }
  const Layout& layout = style.signed_colours ? kNarrowBars : kWideBars;
  const int decimals = DecimalsFor(std::max(-least, greatest));
  NamedLines chart(layout, bars.size(), least, greatest, style.axis);
  for (int line = 0; line < std::ssize(bars); ++line) {
    const SignedBar& bar = bars[line];
    chart.Name(line, bar.name);
    StrAppendFormat(&chart.svg, R"(<path d="M%.1f %.1fH%.1f" stroke="%s" stroke-width="14"/>)",
                    chart.X(0), chart.Y(line), chart.X(bar.value),
                    style.signed_colours && bar.value > 0 ? kRaising : kLowering);
    std::string text = absl::StrCat(style.signed_colours && bar.value > 0 ? "+" : "",
                                    FixedFigure(bar.value, decimals));
    if (bar.spread) {
      StrAppendFormat(&chart.svg, R"(<path d="M%.1f %.1fH%.1f" stroke="%s" stroke-width="3"/>)",
                      chart.X(bar.value - *bar.spread), chart.Y(line),
                      chart.X(bar.value + *bar.spread), kRaising);
      StrAppendFormat(&text, " ± %.*f", decimals, *bar.spread);
    }
    StrAppendFormat(&chart.svg, R"(<text x="%d" y="%.1f">%s</text>)",
                    layout.names + layout.plot + 10, chart.Y(line) + 4, text);
  }
  return {chart.svg + "</svg>"};
}

Markup Swarms(std::span<const Swarm> swarms, std::string_view axis) {
  double least = 0;
  double greatest = 0;
  for (const Swarm& swarm : swarms) {
    for (const Swarm::Dot& dot : swarm.dots) {
      least = std::min(least, dot.value);
      greatest = std::max(greatest, dot.value);
    }
  }
  NamedLines chart(kSwarmLayout, swarms.size(), least, greatest, axis);
  for (int line = 0; line < std::ssize(swarms); ++line) {
    chart.Name(line, swarms[line].name);
    // The dots that share a narrow strip alternate above and below the line.
    const auto strip_of = [&](const Swarm::Dot& dot) -> int {
      return chart.X(dot.value) / kDotSize;
    };
    std::map<int, int> placed;
    int fullest = 1;
    for (const Swarm::Dot& dot : swarms[line].dots) {
      fullest = std::max(fullest, ++placed[strip_of(dot)]);
    }
    placed.clear();
    const double step = std::min(1.0 * kDotSize, (kSwarmLayout.line - 2.0 * kDotSize) / fullest);
    std::array<std::string, kShades.size()> paths;
    for (const Swarm::Dot& dot : swarms[line].dots) {
      const int before = placed[strip_of(dot)]++;
      const int steps = (before + 1) / 2 * (before % 2 == 0 ? 1 : -1);
      const size_t shade =
          dot.shade ? std::lround(*dot.shade * (kShades.size() - 2)) : kShades.size() - 1;
      StrAppendFormat(&paths[shade], "M%.1f %.1fh0", chart.X(dot.value),
                      chart.Y(line) + steps * step);
    }
    for (size_t shade = 0; shade < paths.size(); ++shade) {
      if (paths[shade].empty()) continue;
      StrAppendFormat(
          &chart.svg,
          R"(<path stroke="%s" stroke-width="%d" stroke-linecap="round" opacity=".8" d="%s"/>)",
          kShades[shade], kDotSize, paths[shade]);
    }
  }
  return {absl::StrCat(ShadeKey(kShades[0], "low number"),
                       ShadeKey(kShades[kShades.size() - 2], "high number"),
                       ShadeKey(kShades.back(), "category, or missing"), chart.svg, "</svg>")};
}

}  // namespace ballast::report
