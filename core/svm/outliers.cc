#include "core/svm/outliers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"

#include "base/buffer.h"

namespace ballast::svm {
namespace {

using kernels::SvmRows;

// A kernel value below exp(-27), or about 2^-39, counts as 0.
constexpr double kVanishingExponent = 27;
// At most one row in this many is an outlier, since the moved rows are copied.
constexpr int64_t kRowsPerOutlier = 8;
// A sparse row's distance may be too large by this share of the centre's length.
constexpr double kDistanceError = 0x1p-21;

// The values of one column that lie beyond an edge.
class Tail {
 public:
  void Add(double value) { values_.push_back(value); }

  // Works outwards from `edge`, in the direction `sign`.
  void Narrow(double edge, double sign, double width) {
    sign_ = sign;
    std::ranges::sort(values_, {}, [&](double value) { return sign * value; });
    Run run = {sign * edge, sign * edge};
    runs_ = {run};
    double last = sign * edge;
    for (const double value : values_) {
      // A run starts at a whole number, which keeps whole numbers whole.
      const double start = std::ceil(run.Move(last) + width);
      if (run.Move(sign * value) > start) runs_.push_back(run = {sign * value, start});
      last = sign * value;
    }
  }

  double Move(double value) const {
    const auto after = std::ranges::upper_bound(runs_, sign_ * value, {}, &Run::from);
    return after - runs_.begin() > 1 ? sign_ * after[-1].Move(sign_ * value) : value;
  }

 private:
  // Values with no wide gap among them, which move together.
  struct Run {
    double Move(double value) const { return (value - from) + to; }

    double from;
    double to;
  };

  std::vector<double> values_;
  double sign_ = 1;
  std::vector<Run> runs_;
};

}  // namespace

std::optional<Outliers> FindOutliers(const SvmRows& rows, const kernels::KernelFunction& kernel,
                                     ThreadPool& pool) {
  if (kernel.kind != kernels::KernelKind::kRbf || kernel.gamma == 0) return std::nullopt;
  const double width = std::sqrt(kVanishingExponent / kernel.gamma);
  if (!(rows.radius() > width && std::isfinite(rows.radius()))) return std::nullopt;
  const Buffer<double> distances = rows.Distances(pool);
  Buffer<double> sorted = distances;
  const auto first = sorted.end() - 1 - rows.rows() / kRowsPerOutlier;
  std::ranges::nth_element(sorted, first);
  std::sort(first, sorted.end());
  const auto inner =
      std::adjacent_find(first, sorted.end(), [&](double a, double b) { return b - a > width; });
  if (inner == sorted.end()) return std::nullopt;
  Outliers outliers = {.width = width,
                       .inner_radius = inner[0],
                       .outer_radius = inner[1] - kDistanceError * rows.centre_length()};
  for (int64_t row = 0; row < rows.rows(); ++row) {
    if (distances[row] > outliers.inner_radius) outliers.rows.push_back(row);
  }
  return outliers;
}

std::unique_ptr<SvmRows> NarrowGaps(const SvmRows& rows, const Outliers& outliers,
                                    ThreadPool& pool) {
  // The other rows lie within these edges. So does 0, which a sparse row does not store.
  const auto edge = [&](int64_t column, double sign) {
    const double beyond_others = sign * rows.centre(column) + outliers.inner_radius;
    return sign * (rows.stores_every_cell() ? beyond_others : std::max(beyond_others, 0.0));
  };
  const auto side = [&](int64_t column, double value) {
    return value > edge(column, 1) ? 1 : value < edge(column, -1) ? -1 : 0;
  };
  absl::flat_hash_map<std::pair<int64_t, int>, Tail> tails;
  for (const int64_t row : outliers.rows) {
    rows.ForEachValue(row, [&](int64_t column, double value) {
      if (const int sign = side(column, value); sign != 0) tails[{column, sign}].Add(value);
    });
  }
  for (auto& [key, tail] : tails) {
    tail.Narrow(edge(key.first, key.second), key.second, outliers.width);
  }
  const auto move = [&](int64_t column, double value) {
    const int sign = side(column, value);
    return sign == 0 ? value : tails.at({column, sign}).Move(value);
  };
  return std::make_unique<SvmRows>(rows, outliers.rows, move, pool);
}

}  // namespace ballast::svm
