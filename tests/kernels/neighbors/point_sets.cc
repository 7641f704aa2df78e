#include "tests/kernels/neighbors/point_sets.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <random>

namespace ballast::kernels {
namespace {

constexpr std::array kFlavorNames = {"Normal",    "UnixTime",   "FarClusters", "WildScales",
                                     "Outliers",  "Duplicates", "Lattice",     "NearTies",
                                     "Subnormal", "Huge"};

double Value(const PointSetShape& shape, int64_t row, int64_t column, std::mt19937_64& random) {
  if (shape.sparse && (row % 11 == 0 || (column > 0 && random() % shape.columns >= 6))) return 0;
  const double normal = std::normal_distribution<double>()(random);
  const bool narrow = shape.precision == Precision::kFloat32;
  switch (shape.flavor) {
    case Flavor::kUnixTime:
      return column == 0 ? 1.7e9 + 2 * row + normal : normal;
    case Flavor::kFarClusters:
      return column == 0 && row % 2 == 0 ? 1e9 + normal : normal;
    case Flavor::kWildScales:
      return normal * std::pow(10.0, (column * 7 + shape.seed) % 25 - 12.0);
    case Flavor::kOutliers:
      return row % 97 == 0 ? normal * std::pow(10.0, row % 31) : normal;
    case Flavor::kLattice:
      return std::round(normal);
    case Flavor::kNearTies:
      return (normal > 0 ? 1 : -1) * (1 + (narrow ? FLT_EPSILON : DBL_EPSILON) * (random() % 4));
    case Flavor::kSubnormal:
      return normal * (narrow ? 1e-42 : row % 3 == 0 ? 1e-310 : 1e-162);
    case Flavor::kHuge:
      return std::tanh(normal) * (narrow ? FLT_MAX : row % 3 == 0 ? DBL_MAX : 1e153);
    default:
      return normal;
  }
}

}  // namespace

std::vector<Flavor> AllFlavors() {
  std::vector<Flavor> flavors(kFlavorNames.size());
  for (size_t i = 0; i < flavors.size(); ++i) flavors[i] = static_cast<Flavor>(i);
  return flavors;
}

std::string FlavorName(Flavor flavor) { return kFlavorNames[static_cast<int>(flavor)]; }

PointSet::PointSet(const PointSetShape& shape) : shape_(shape), row_starts_{0} {
  std::mt19937_64 random(shape.seed);
  for (int64_t row = 0; row < shape.rows; ++row) {
    const bool is_copy = shape.flavor == Flavor::kDuplicates && row > 3 && random() % 2 == 0;
    const int64_t original = random() % 3;
    for (int64_t column = 0; column < shape.columns; ++column) {
      double value =
          is_copy ? dense_[original * shape.columns + column] : Value(shape, row, column, random);
      if (shape.precision == Precision::kFloat32) value = static_cast<float>(value);
      dense_.push_back(value);
      if (shape.sparse && value == 0) continue;
      doubles_.push_back(value);
      value_columns_.push_back(column);
    }
    row_starts_.push_back(doubles_.size());
    for (int code = 0; code < shape.code_columns; ++code)
      codes_.push_back(random() % (2 + 3 * code));
  }
  if (shape.precision == Precision::kFloat32) floats_.assign(doubles_.begin(), doubles_.end());
}

Points PointSet::Slice(int64_t begin, int64_t end) const {
  const auto view = [&](const auto* values) {
    return shape_.sparse
               ? MatrixView::Sparse(values, value_columns_.data(), row_starts_, shape_.columns)
               : MatrixView::Dense(values, shape_.rows, shape_.columns);
  };
  const MatrixView whole =
      shape_.precision == Precision::kFloat32 ? view(floats_.data()) : view(doubles_.data());
  return {.values = whole.Slice(begin, end),
          .codes = codes_.data() + begin * shape_.code_columns,
          .code_columns = shape_.code_columns,
          .first_row = begin};
}

std::vector<std::pair<double, int64_t>> PointSet::Nearest(int64_t query, int k,
                                                          double code_penalty) const {
  std::vector<std::pair<double, int64_t>> all;
  for (int64_t row = 0; row < shape_.rows; ++row) {
    double sum = 0;
    for (int64_t column = 0; column < shape_.columns; ++column) {
      const double difference =
          dense_[query * shape_.columns + column] - dense_[row * shape_.columns + column];
      sum = std::fma(difference, difference, sum);
    }
    for (int code = 0; code < shape_.code_columns; ++code) {
      if (codes_[query * shape_.code_columns + code] != codes_[row * shape_.code_columns + code]) {
        sum += code_penalty;
      }
    }
    if (row != query) all.emplace_back(sum, row);
  }
  all.resize(std::max<size_t>(all.size(), k), {INFINITY, NeighborTable::kNone});
  std::partial_sort(all.begin(), all.begin() + k, all.end());
  all.resize(k);
  return all;
}

}  // namespace ballast::kernels
