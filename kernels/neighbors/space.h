#pragma once

#include <cstdint>
#include <vector>

#include "kernels/neighbors/geometry.h"
#include "kernels/neighbors/search.h"

namespace ballast::kernels {

// What the queries and references of one search have in common.
struct Space {
  // Returns the number of coordinates that a filter sees.
  int64_t filter_width() const { return columns + int64_t{kAxesPerCode} * code_columns; }

  // This is the layout on the device. Sparse points may be laid out as dense ones, a block at a
  // time.
  bool sparse = false;
  int64_t columns = 0;
  Precision precision = Precision::kFloat32;  // Holds the values of both sides.
  int code_columns = 0;
  double code_penalty = 0;

  // With these, a typical point lies about kTypicalNorm from the origin. They affect only speed.
  std::vector<double> centre;  // Dense only.
  double scale = 1;            // A power of two.
  int64_t widest_column = 0;   // Dense only: the likeliest to part two bounding boxes by itself.
};

inline constexpr double kTypicalNorm = 64;

// Describes the space from a sample of the queries, which must not be empty.
Space DescribeSpace(const Points& queries, const Points& references, double code_penalty);

}  // namespace ballast::kernels
