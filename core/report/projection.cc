#include "core/report/projection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <span>
#include <utility>

#include "base/cancellation.h"
#include "core/report/by_column.h"

namespace ballast::report {
namespace {

using Vector = std::vector<double>;

// Where the components are slower to part than this, either makes as good a picture.
constexpr int kIterations = 50;
// A component with less than this share of the variance is only rounding.
constexpr double kLeastShare = 1e-12;

double Dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Centred without being made dense, and scaled as a whole so that no square overflows.
class Centred {
 public:
  Centred(const kernels::MatrixView& matrix, int64_t fitted_rows)
      : rows_(matrix.rows), fitted_rows_(fitted_rows) {
    double largest = 0;
    for (auto& [column, entries] : ByColumn(matrix)) {
      for (const Entry& entry : entries) largest = std::max(largest, std::abs(entry.value));
      columns_.push_back(std::move(entries));
    }
    for (std::vector<Entry>& entries : columns_) {
      double sum = 0;
      double squares = 0;
      for (Entry& entry : entries) {
        entry.value /= largest;
        if (entry.row >= fitted_rows) continue;
        sum += entry.value;
        squares += entry.value * entry.value;
      }
      means_.push_back(sum / fitted_rows);
      total_squares_ += squares - sum * means_.back();
    }
  }

  size_t width() const { return columns_.size(); }
  double total_squares() const { return total_squares_; }

  // Each row's coordinate along `axis`.
  Vector Along(const Vector& axis) const {
    Vector places(rows_, -Dot(means_, axis));
    for (size_t c = 0; c < width(); ++c) {
      for (const Entry& entry : columns_[c]) places[entry.row] += entry.value * axis[c];
    }
    return places;
  }

  // The fitted rows' scatter matrix, times `axis`. Their coordinates add up to 0.
  Vector Spread(const Vector& axis) const {
    const Vector places = Along(axis);
    Vector spread(width());
    for (size_t c = 0; c < width(); ++c) {
      for (const Entry& entry : columns_[c]) {
        if (entry.row < fitted_rows_) spread[c] += entry.value * places[entry.row];
      }
    }
    return spread;
  }

 private:
  int64_t rows_;
  int64_t fitted_rows_;
  std::vector<std::vector<Entry>> columns_;
  Vector means_;
  double total_squares_ = 0;
};

}  // namespace

Projection Project(const kernels::MatrixView& rows, int64_t fitted_rows) {
  const Centred matrix(rows, fitted_rows);
  Projection projection = {.points = std::vector<std::array<double, 2>>(rows.rows)};
  std::mt19937_64 random;
  Vector found(matrix.width());
  for (int component = 0; component < 2; ++component) {
    Vector axis(matrix.width());
    for (double& value : axis) value = std::ldexp(random(), -64) - 0.5;
    double length = 0;
    for (int i = 0; i < kIterations; ++i) {
      ThrowIfCancelled();
      axis = matrix.Spread(axis);
      const double overlap = Dot(axis, found);
      for (size_t c = 0; c < axis.size(); ++c) axis[c] -= overlap * found[c];
      length = std::sqrt(Dot(axis, axis));
      if (matrix.total_squares() <= 0 || length <= kLeastShare * matrix.total_squares()) {
        return projection;
      }
      for (double& value : axis) value /= length;
    }
    projection.variance_shares[component] = std::min(length / matrix.total_squares(), 1.0);
    const Vector places = matrix.Along(axis);
    for (int64_t row = 0; row < rows.rows; ++row) projection.points[row][component] = places[row];
    found = std::move(axis);
  }
  return projection;
}

}  // namespace ballast::report
