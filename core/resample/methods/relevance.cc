#include "core/resample/methods/relevance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ballast::resample {
namespace {

// A whisker reaches at most this many heights of the box beyond it.
constexpr double kWhiskerReach = 1.5;

double MedianOfSorted(std::span<const double> values) {
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

}  // namespace

std::vector<ControlPoint> BoxPlotRelevance(std::span<const double> labels, Tail tail) {
  // The ends of the box are Tukey's hinges, which are the medians of the two halves.
  const size_t half = (labels.size() + 1) / 2;
  const double bottom = MedianOfSorted(labels.first(half));
  const double top = MedianOfSorted(labels.last(half));
  const double median = MedianOfSorted(labels);
  const double reach = kWhiskerReach * (top - bottom);

  std::vector<ControlPoint> points;
  const auto lowest = std::ranges::lower_bound(labels, bottom - reach);
  if (tail != Tail::kHigh && lowest != labels.begin()) {
    points.push_back({*lowest < median ? *lowest : lowest[-1], 1});
  }
  points.push_back({median, 0});
  const auto beyond = std::ranges::upper_bound(labels, top + reach);
  if (tail != Tail::kLow && beyond != labels.end()) {
    points.push_back({beyond[-1] > median ? beyond[-1] : *beyond, 1});
  }
  return points;
}

double RelevanceOf(double value, std::span<const ControlPoint> points) {
  const auto above = std::ranges::upper_bound(points, value, {}, &ControlPoint::value);
  if (above == points.begin()) return points.front().relevance;
  if (above == points.end()) return points.back().relevance;
  const ControlPoint& below = above[-1];
  // Halves cannot overflow.
  const double way = (value / 2 - below.value / 2) / (above->value / 2 - below.value / 2);
  return std::lerp(below.relevance, above->relevance, way * way * (3 - 2 * way));
}

}  // namespace ballast::resample
