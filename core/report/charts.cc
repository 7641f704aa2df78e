#include "core/report/charts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/number_text.h"

namespace ballast::report {
namespace {

using absl::StrAppend;
using absl::StrAppendFormat;

constexpr char kReal[] = "#1f63b5";
constexpr char kMade[] = "#e07b1a";
constexpr char kOther[] = "#aab4bf";

constexpr size_t kMostBars = 30;
constexpr size_t kMostDots = 500;
constexpr double kOutlierShare = 0.01;

// In pixels.
constexpr int kLeft = 48;
constexpr int kTop = 8;
constexpr int kWidth = 400;
constexpr int kHeight = 270;
constexpr int kTicks = 4;

// From the unit square.
double Across(double x) { return kLeft + kWidth * std::clamp(x, 0.0, 1.0); }
double Down(double y) { return kTop + kHeight * (1 - std::clamp(y, 0.0, 1.0)); }
std::string At(const Point& point) {
  return absl::StrFormat("%.1f %.1f", Across(point[0]), Down(point[1]));
}

// Leaves the svg element open.
std::string Frame(std::string_view x, std::string_view y, bool with_ticks, double height = 1) {
  std::string svg = absl::StrFormat(
      R"(<svg role="img" aria-label="%s against %s" width="%d" height="%d">)"
      R"(<rect x="%d" y="%d" width="%d" height="%d" fill="none" stroke="#c5ced8"/>)",
      Escape(y), Escape(x), kLeft + kWidth + 12, kTop + kHeight + 38, kLeft, kTop, kWidth, kHeight);
  for (int tick = 0; with_ticks && tick <= kTicks; ++tick) {
    const double at = 1.0 * tick / kTicks;
    StrAppendFormat(&svg,
                    R"(<path d="M%sL%sM%sL%s" stroke="#e8ecf1"/>)"
                    R"(<text x="%.1f" y="%d" text-anchor="middle">%g</text>)"
                    R"(<text x="%d" y="%.1f" text-anchor="end">%g</text>)",
                    At({at, 0}), At({at, 1}), At({0, at}), At({1, at}), Across(at),
                    kTop + kHeight + 15, at, kLeft - 5, Down(at) + 4, at * height);
  }
  StrAppendFormat(
      &svg,
      R"svg(<text x="%.1f" y="%d" text-anchor="middle">%s</text>)svg"
      R"svg(<text transform="translate(%d %.1f) rotate(-90)" text-anchor="middle">%s</text>)svg",
      Across(0.5), kTop + kHeight + (with_ticks ? 33 : 18), Escape(x), with_ticks ? 11 : kLeft - 8,
      Down(0.5), Escape(y));
  return svg;
}

std::string Key(std::string_view colour, std::string_view name) {
  return absl::StrCat("<span class=key><b style=\"color:", colour, "\">●</b> ", name, "</span>");
}

// Maps one coordinate of nearly all the points onto the unit interval.
class Scale {
 public:
  Scale(const ScatterPoints& points, int axis) {
    std::vector<double> values;
    for (const auto* cloud : {&points.others, &points.real, &points.made}) {
      for (const Point& point : *cloud) values.push_back(point[axis]);
    }
    if (values.empty()) return;
    std::ranges::sort(values);
    const size_t skipped = kOutlierShare * values.size();
    low_ = values[skipped];
    range_ = values[values.size() - 1 - skipped] - low_;
  }

  double operator()(double value) const {
    constexpr double kMargin = 0.05;
    return range_ > 0 ? kMargin + (1 - 2 * kMargin) * (value - low_) / range_ : 0.5;
  }

 private:
  double low_ = 0;
  double range_ = 0;
};

}  // namespace

Markup ClassBars(std::span<const ClassCount> classes, std::string_view kind) {
  double longest = 1;
  bool adds = false;
  bool removes = false;
  for (const ClassCount& each : classes) {
    longest = std::max<double>(longest, each.real + each.added);
    adds |= each.added > 0;
    removes |= each.removed > 0;
  }
  std::string html =
      absl::StrCat("<table><tr><th class=l>", kind, "<th>Real rows", adds ? "<th>New rows" : "",
                   removes ? "<th>Then removed" : "", "<th class=l>",
                   adds ? Key(kReal, "real") + Key(kMade, "new") : "");
  for (const ClassCount& each : classes.first(std::min(classes.size(), kMostBars))) {
    StrAppend(&html, "\n<tr><td class=l>", Escape(each.label), "<td>", FormatCount(each.real));
    if (adds) StrAppend(&html, "<td>", FormatCount(each.added));
    if (removes) StrAppend(&html, "<td>", FormatCount(each.removed));
    StrAppendFormat(&html,
                    R"(<td class="l bar"><i style="background:%s;width:%.2f%%"></i>)"
                    R"(<i style="background:%s;width:%.2f%%"></i>)",
                    kReal, 99 * each.real / longest, kMade, 99 * each.added / longest);
  }
  html += "</table>";
  if (classes.size() > kMostBars) {
    StrAppend(&html, "<p>and ", FormatCount(classes.size() - kMostBars), " more</p>");
  }
  return {html};
}

Markup Plot(const Curve& curve) {
  std::string svg = Frame(curve.x, curve.y, /*with_ticks=*/true, curve.height);
  StrAppendFormat(&svg, R"(<path d="M%sL%s" stroke="%s" stroke-dasharray="5 4"/>)",
                  At(curve.chance[0]), At(curve.chance[1]), kOther);
  StrAppendFormat(&svg, R"(<polyline fill="none" stroke="%s" stroke-width="2" points=")", kReal);
  for (const Point& point : curve.points) StrAppend(&svg, At(point), " ");
  svg += "\"/>";
  const auto dot = [&](const Point& point, double radius, std::string_view colour) {
    StrAppendFormat(&svg, R"(<circle cx="%.1f" cy="%.1f" r="%.2g" fill="%s"/>)", Across(point[0]),
                    Down(point[1]), radius, colour);
  };
  const double total = std::reduce(curve.counts.begin(), curve.counts.end());
  for (size_t i = 0; i < curve.counts.size(); ++i) {
    dot(curve.points[i], 2 + 7 * std::sqrt(curve.counts[i] / total), kReal);
  }
  if (curve.marked) dot(*curve.marked, 5, kMade);
  return {svg + "</svg>"};
}

Markup Scatter(const ScatterPoints& points, std::string_view x, std::string_view y) {
  const Scale across(points, 0);
  const Scale up(points, 1);
  std::string svg = Frame(x, y, /*with_ticks=*/false);
  const auto draw = [&](const std::vector<Point>& cloud, std::string_view colour, int size) {
    StrAppendFormat(
        &svg, R"(<path stroke="%s" stroke-width="%d" stroke-linecap="round" opacity=".75" d=")",
        colour, size);
    for (const Point& point : std::span(cloud).first(std::min(cloud.size(), kMostDots))) {
      StrAppend(&svg, "M", At({across(point[0]), up(point[1])}), "h0");
    }
    svg += "\"/>";
  };
  draw(points.others, kOther, 4);
  draw(points.made, kMade, 7);  // Larger, so that a copy shows around its original.
  draw(points.real, kReal, 4);
  return {absl::StrCat(Key(kReal, points.real_name), Key(kMade, points.made_name),
                       Key(kOther, "other classes"), svg, "</svg>")};
}

Markup Draw(const HeatMap& map) {
  std::string html = absl::StrCat("<table class=heat><tr><th>", Escape(map.corner));
  for (const std::string& column : map.columns) StrAppend(&html, "<th>", Escape(column));
  const double range = map.darkest - map.palest;
  for (size_t i = 0; i < map.cells.size(); ++i) {
    if (i % map.columns.size() == 0) {
      StrAppend(&html, "\n<tr><th>", Escape(map.rows[i / map.columns.size()]));
    }
    const HeatMap::Cell& cell = map.cells[i];
    if (!cell.value) {
      html += cell.tried ? "<td>failed" : "<td>";
      continue;
    }
    const double heat = range == 0 ? 1 : std::clamp((*cell.value - map.palest) / range, 0.0, 1.0);
    StrAppendFormat(&html, R"(<td%s style="background:hsl(213 68%% %.0f%%)%s">%s%s)",
                    cell.best ? " class=best" : "", 97 - 62 * heat * heat,
                    heat > 0.85 ? ";color:#fff" : "", FormatMeasure(*cell.value),
                    cell.faulty ? "*" : "");
  }
  return {html + "</table>"};
}

}  // namespace ballast::report
