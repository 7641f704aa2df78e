// These functions draw charts, in SVG or as tables. Their strings are plain text, as in html.h.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/report/html.h"

namespace ballast::report {

using Point = std::array<double, 2>;

struct ClassCount {
  std::string label;
  int64_t real = 0;
  int64_t added = 0;
  int64_t removed = 0;
};

// Draws a bar for each of the first classes. Columns of zeros are left out. `kind` heads the names.
Markup ClassBars(std::span<const ClassCount> classes, std::string_view kind = "Class");

// Describes a curve on the unit square.
struct Curve {
  std::string_view x;
  std::string_view y;
  std::vector<Point> points;
  std::array<Point, 2> chance;  // This is the line of a model that guesses.
  std::optional<Point> marked;
  // If this is not empty, each point has a dot whose area follows its share of these counts.
  std::vector<int64_t> counts;
  double height = 1;  // This is the value that 1 stands for on the vertical axis.
};

Markup Plot(const Curve& curve);

// Holds the points of a scatter plot. The first few hundred of each kind are drawn, and the
// farthest few are moved in to the edge.
struct ScatterPoints {
  std::vector<Point> others;
  std::vector<Point> real;
  std::vector<Point> made;
  std::string_view real_name = "real";
  std::string_view made_name = "new";
};

Markup Scatter(const ScatterPoints& points, std::string_view x, std::string_view y);

struct HeatMap {
  struct Cell {
    std::optional<double> value;
    bool faulty = false;
    bool best = false;
    bool tried = true;  // A cell without a value is blank if this is false, and otherwise failed.
  };

  std::string corner;
  Cells columns;
  Cells rows;
  std::vector<Cell> cells;  // The cells are in row-major order.
  double palest = 0;
  double darkest = 1;
};

Markup Draw(const HeatMap& map);

}  // namespace ballast::report
