#include "core/undersample/farthest.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/features/statistics.h"

namespace ballast::undersample {
namespace {

// With more one-hot columns than this, the new points are sparse.
constexpr int64_t kMostDenseCodes = 256;

}  // namespace

template <typename Visit>
void FarthestSearch::ForEachCoordinate(const kernels::Points& points, int64_t row,
                                       const Visit& visit) const {
  const kernels::MatrixView& numbers = points.values;
  numbers.Visit([&](const auto* values) {
    if (numbers.sparse()) {
      for (int64_t i = numbers.row_starts[row]; i < numbers.row_starts[row + 1]; ++i) {
        visit(numbers.value_columns[i], values[i]);
      }
    } else {
      for (int64_t c = 0; c < numbers.columns; ++c) {
        visit(c, values[row * numbers.columns + c] - centre_[c]);
      }
    }
  });
  // A code that no reference has is equally far from all of them, and needs no column.
  for (int c = 0; c < points.code_columns; ++c) {
    const int64_t column =
        starts_[c] + points.codes[row * points.code_columns + c] - table::kMissing;
    if (column >= starts_[c] && column < starts_[c + 1])
      visit(column, std::sqrt(code_penalty_ / 2));
  }
}

table::Matrix FarthestSearch::Lift(const kernels::Points& points, double sign,
                                   const std::vector<double>& last, ThreadPool& pool) const {
  const int64_t width = starts_.back() + 1;
  if (is_dense_) {
    Buffer<double> values(points.size() * width);
    pool.ForRanges(points.size(), table::RowsPerTask(width), [&](int64_t begin, int64_t end) {
      std::fill(values.begin() + begin * width, values.begin() + end * width, 0);
      for (int64_t row = begin; row < end; ++row) {
        ForEachCoordinate(points, row, [&](int64_t column, double value) {
          values[row * width + column] = sign * value;
        });
        if (!last.empty()) values[(row + 1) * width - 1] = last[row];
      }
    });
    return {std::move(values), points.size(), width};
  }
  Buffer<double> values;
  Buffer<int32_t> columns;
  Buffer<int64_t> row_starts(1, 0);
  const auto append = [&](int64_t column, double value) {
    columns.push_back(column);
    values.push_back(sign * value);
  };
  for (int64_t row = 0; row < points.size(); ++row) {
    PollCancellation(row);
    ForEachCoordinate(points, row, append);
    if (!last.empty()) append(width - 1, last[row]);
    row_starts.push_back(values.size());
  }
  return {std::move(values), std::move(columns), std::move(row_starts), width};
}

absl::StatusOr<FarthestSearch> FarthestSearch::Create(const kernels::Points& references,
                                                      double code_penalty, ThreadPool& pool) {
  FarthestSearch search(references, code_penalty);
  const kernels::MatrixView& numbers = references.values;
  if (!numbers.sparse()) {
    for (const auto& column : table::Summarize(numbers, table::Medians::kWhereMissing, pool)) {
      search.centre_.push_back(column.mean);
    }
  }
  const int codes = references.code_columns;
  search.starts_.assign(codes + 1, 0);
  for (int64_t cell = 0; cell < references.size() * codes; ++cell) {
    int64_t& width = search.starts_[cell % codes + 1];
    width = std::max<int64_t>(width, references.codes[cell] - table::kMissing + 1);
  }
  search.starts_.front() = numbers.columns;
  std::partial_sum(search.starts_.begin(), search.starts_.end(), search.starts_.begin());
  if (search.starts_.back() >= table::kMaxFeatures) {
    return table::TooManyFeatures(search.starts_.back() + 1);
  }
  search.is_dense_ =
      !numbers.sparse() && search.starts_.back() - numbers.columns <= kMostDenseCodes;

  std::vector<double> last(references.size());
  pool.ForRanges(last.size(), table::RowsPerTask(1), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      search.ForEachCoordinate(references, row, [&](int64_t /*column*/, double value) {
        last[row] += 2 * value * value;
      });
    }
  });
  const double largest = std::ranges::max(last);
  if (!std::isfinite(largest)) {
    return absl::InvalidArgumentError(
        "the distances between these rows overflow; use `scaling=standard`");
  }
  for (double& value : last) value = std::sqrt(largest - value);
  search.lifted_ = search.Lift(references, 1, last, pool);
  return search;
}

absl::StatusOr<kernels::NeighborTable> FarthestSearch::Find(const resample::Searcher& searcher,
                                                            const kernels::Points& queries, int k,
                                                            ThreadPool& pool) const {
  kernels::NeighborTable table;
  RETURN_IF_ERROR(
      searcher.Merge({.values = Lift(queries, -1, {}, pool).view(), .first_row = lifted_.rows()},
                     {.values = lifted_.view()}, k, 0, table));
  const resample::HostPoints from(queries);
  pool.ForRanges(queries.size(), table::RowsPerTask(k), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin * k; i < end * k; ++i) {
      if (table.rows[i] == kernels::NeighborTable::kNone) continue;
      table.distances[i] = from.SquaredDistance(i / k, references_, table.rows[i], code_penalty_);
    }
    for (int64_t query = begin; query < end; ++query) {
      std::ranges::sort(std::span(table.distances).subspan(query * k, k));
    }
  });
  return table;
}

}  // namespace ballast::undersample
