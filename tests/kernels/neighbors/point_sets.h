// Seeded points that are hard on a filter, and the plain search that they are checked against.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/neighbors/search.h"

namespace ballast::kernels {

enum class Flavor {
  kNormal,
  kUnixTime,     // One column near 1.7e9, sorted.
  kFarClusters,  // Two tight clusters 1e9 apart.
  kWildScales,   // Each column has its own power of ten.
  kOutliers,     // A few rows up to 1e30 times the rest.
  kDuplicates,   // Half the rows are copies of a few.
  kLattice,      // Small integers, so most distances tie.
  kNearTies,     // Distances that differ only in their last bits.
  kSubnormal,    // Squares underflow, some or all.
  kHuge,         // Squares overflow, some or all.
};

std::vector<Flavor> AllFlavors();
std::string FlavorName(Flavor flavor);

struct PointSetShape {
  int64_t rows = 0;
  int64_t columns = 0;
  Flavor flavor = Flavor::kNormal;
  Precision precision = Precision::kFloat64;
  int code_columns = 0;
  bool sparse = false;  // CSR, with a few values in most rows and none in some.
  uint64_t seed = 0;
};

class PointSet {
 public:
  explicit PointSet(const PointSetShape& shape);

  int64_t size() const { return shape_.rows; }
  // The points from `begin` to `end`, numbered by their place in the whole set.
  Points Slice(int64_t begin, int64_t end) const;
  Points All() const { return Slice(0, size()); }

  // The definition, written plainly: one query's k nearest among all the rows.
  std::vector<std::pair<double, int64_t>> Nearest(int64_t query, int k, double code_penalty) const;

 private:
  PointSetShape shape_;
  std::vector<double> dense_;
  std::vector<int32_t> codes_;
  // As the search gets them.
  std::vector<double> doubles_;
  std::vector<float> floats_;
  std::vector<int32_t> value_columns_;
  std::vector<int64_t> row_starts_;
};

}  // namespace ballast::kernels
