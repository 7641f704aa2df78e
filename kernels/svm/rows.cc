#include "kernels/svm/rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "absl/container/flat_hash_map.h"

#include "base/arithmetic.h"

namespace ballast::kernels {
namespace {

// Up to this width, unused columns cost less than finding them.
constexpr int64_t kNarrow = 32;
constexpr int64_t kCentreSamples = 64;
constexpr int64_t kValuesPerTask = 64 * kKiB;
// Covers the rounding of a sparse row's distance, which subtracts from the centre's squared length.
constexpr double kCancellationMargin = 0x1p-44;

// In independent sums, which the processor overlaps.
template <typename T>
double SquaredDistance(const T* values, const double* centre, int64_t count) {
  constexpr int kSums = 4;
  std::array<double, kSums> sums = {};
  const auto add = [&](int64_t c, double& sum) {
    sum += (values[c] - centre[c]) * (values[c] - centre[c]);
  };
  int64_t c = 0;
  for (; c + kSums <= count; c += kSums) {
#pragma GCC unroll 4
    for (int i = 0; i < kSums; ++i) add(c + i, sums[i]);
  }
  for (; c < count; ++c) add(c, sums[0]);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// The size of a precomputed row's largest value, its serial number apart.
template <typename T>
double LargestValue(const T* values, const int32_t* columns, int64_t count) {
  double largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    if ((columns == nullptr ? i : columns[i]) == 0) continue;
    largest = std::max<double>(largest, std::abs(values[i]));
  }
  return largest;
}

}  // namespace

SvmRows::SvmRows(std::span<const MatrixView> parts, KernelKind kind, ThreadPool& pool)
    : parts_(parts.begin(), parts.end()), kind_(kind) {
  for (const MatrixView& part : parts_) {
    rows_ += part.rows;
    columns_ = std::max(columns_, part.columns);
    stored_values_ += part.stored_values();
  }
  if (kind == KernelKind::kPrecomputed) {
    Measure(pool);
    return;
  }
  const auto too_wide = [&] {
    return columns_ > kNarrow && rows_ * columns_ / kCellsPerValue > stored_values_;
  };
  if (too_wide()) DropUnusedColumns();
  must_stay_sparse_ = too_wide();
  centre_.resize(columns_);
  if (kind == KernelKind::kRbf && !must_stay_sparse_) FindCentre();
  Measure(pool);
}

template <typename Function>
void SvmRows::VisitRow(int64_t row, const Function& function) const {
  const MatrixView* part = parts_.data();
  for (; row >= part->rows; ++part) row -= part->rows;
  part->Visit([&](const auto* values) {
    const int64_t start = part->sparse() ? part->row_starts[row] : row * part->columns;
    const int64_t count = part->sparse() ? part->row_starts[row + 1] - start : part->columns;
    // A sparse matrix with no values may have no columns either, and then reads as dense and empty.
    function(values + start, part->sparse() ? part->value_columns + start : nullptr, count);
  });
}

int64_t SvmRows::RowsPerTask() const {
  return CeilDiv(kValuesPerTask, 1 + stored_values_ / std::max<int64_t>(rows_, 1));
}

// Keeps the order, and every column of a dense part, whose numbers therefore stay.
void SvmRows::DropUnusedColumns() {
  int64_t dense_columns = 0;
  absl::flat_hash_map<int32_t, int32_t> numbers;
  const auto stored_columns = [](const MatrixView& part) {
    return std::span(part.value_columns + part.row_starts[0], part.stored_values());
  };
  for (const MatrixView& part : parts_) {
    if (part.sparse()) {
      for (const int32_t column : stored_columns(part)) numbers.try_emplace(column, column);
    } else {
      dense_columns = std::max(dense_columns, part.columns);
    }
  }
  std::vector<int32_t> used;
  for (const auto& [column, number] : numbers) {
    if (column >= dense_columns) used.push_back(column);
  }
  std::ranges::sort(used);
  columns_ = dense_columns;
  for (const int32_t column : used) numbers[column] = columns_++;

  for (MatrixView& part : parts_) {
    if (!part.sparse()) continue;
    const int64_t first = part.row_starts[0];
    Buffer<int32_t>& columns = renumbered_columns_.emplace_back(part.stored_values());
    std::ranges::transform(stored_columns(part), columns.begin(),
                           [&](int32_t column) { return numbers[column]; });
    Buffer<int64_t>& starts = renumbered_starts_.emplace_back(part.rows + 1);
    for (int64_t row = 0; row <= part.rows; ++row) starts[row] = part.row_starts[row] - first;
    part.values = static_cast<const char*>(part.values) + first * part.value_bytes();
    part.value_columns = columns.data();
    part.row_starts = starts.data();
    part.columns = columns_;
  }
}

// In each column, the sampled value that is nearest to the sample's mean. Unlike the mean itself,
// it leaves whole numbers whole.
void SvmRows::FindCentre() {
  const int64_t samples = std::min(rows_, kCentreSamples);
  std::vector<double> row(columns_);
  const auto sample = [&](int64_t i) {
    const int64_t at = i * rows_ / samples;
    Expand(at, at + 1, columns_, row.data());
  };
  std::vector<double> mean(columns_);
  for (int64_t i = 0; i < samples; ++i) {
    sample(i);
    for (int64_t c = 0; c < columns_; ++c) mean[c] += row[c] * (1.0 / samples);
  }
  centre_ = row;
  for (int64_t i = 0; i < samples; ++i) {
    sample(i);
    for (int64_t c = 0; c < columns_; ++c) {
      if (std::abs(row[c] - mean[c]) < std::abs(centre_[c] - mean[c])) centre_[c] = row[c];
    }
  }
}

void SvmRows::Measure(ThreadPool& pool) {
  // The centre's squared length from each column on.
  std::vector<double> tail(centre_.size() + 1);
  for (int64_t c = std::ssize(centre_) - 1; c >= 0; --c) {
    tail[c] = tail[c + 1] + centre_[c] * centre_[c];
  }
  const auto squared_distance = [&](const auto* values, const int32_t* columns, int64_t count) {
    if (kind_ == KernelKind::kPrecomputed) return LargestValue(values, columns, count);
    if (columns == nullptr) return SquaredDistance(values, centre_.data(), count) + tail[count];
    double sum = tail[0] * (1 + kCancellationMargin);
    for (int64_t i = 0; i < count; ++i) sum += values[i] * (values[i] - 2.0 * centre_[columns[i]]);
    return sum;
  };

  row_nonzeros_.resize(rows_);
  const int64_t grain = RowsPerTask();
  std::vector<double> furthest(CeilDiv(rows_, grain) + 1);
  pool.ForRanges(rows_, grain, [&](int64_t begin, int64_t end) {
    double largest = 0;
    for (int64_t row = begin; row < end; ++row) {
      VisitRow(row, [&](const auto* values, const int32_t* columns, int64_t count) {
        const double distance = squared_distance(values, columns, count);
        largest = std::isnan(distance) ? std::numeric_limits<double>::infinity()
                                       : std::max(largest, distance);
        int32_t nonzeros = 0;
#pragma omp simd reduction(+ : nonzeros)
        for (int64_t i = 0; i < count; ++i) nonzeros += values[i] != 0;
        row_nonzeros_[row] = nonzeros;
      });
    }
    furthest[begin / grain] = largest;
  });
  radius_ = std::sqrt(std::ranges::max(furthest));
  for (const int64_t count : row_nonzeros_) {
    nonzeros_ += count;
    longest_row_ = std::max(longest_row_, count);
  }
}

template <typename T>
void SvmRows::ExpandAbout(const double* centre, int64_t begin, int64_t end, int64_t pitch,
                          T* to) const {
  for (int64_t row = begin; row < end; ++row, to += pitch) {
    VisitRow(row, [&](const auto* values, const int32_t* columns, int64_t count) {
      const int64_t dense = columns == nullptr ? count : 0;
      std::fill(to + dense, to + pitch, 0);
      if (centre == nullptr) {
        std::copy_n(values, dense, to);
        for (int64_t i = dense; i < count; ++i) to[columns[i]] = values[i];
        return;
      }
#pragma omp simd
      for (int64_t c = 0; c < dense; ++c) to[c] = values[c] - centre[c];
#pragma omp simd
      for (int64_t c = dense; c < columns_; ++c) to[c] = -centre[c];
      for (int64_t i = dense; i < count; ++i) to[columns[i]] = values[i] - centre[columns[i]];
    });
  }
}

void SvmRows::Expand(int64_t begin, int64_t end, int64_t pitch, float* to) const {
  ExpandAbout(centre_.empty() ? nullptr : centre_.data(), begin, end, pitch, to);
}

void SvmRows::Expand(int64_t begin, int64_t end, int64_t pitch, double* to, bool centred) const {
  ExpandAbout(centred && !centre_.empty() ? centre_.data() : nullptr, begin, end, pitch, to);
}

CompressedRows SvmRows::Compress(ThreadPool& pool) const {
  CompressedRows result = {.starts = Buffer<int64_t>(rows_ + 1),
                           .columns = Buffer<int32_t>(nonzeros_),
                           .values = Buffer<double>(nonzeros_)};
  result.starts[0] = 0;
  std::inclusive_scan(row_nonzeros_.begin(), row_nonzeros_.end(), result.starts.begin() + 1,
                      std::plus(), int64_t{0});
  pool.ForRanges(rows_, RowsPerTask(), [&](int64_t begin, int64_t end) {
    int64_t at = result.starts[begin];
    for (int64_t row = begin; row < end; ++row) {
      VisitRow(row, [&](const auto* values, const int32_t* columns, int64_t count) {
        for (int64_t i = 0; i < count; ++i) {
          if (values[i] == 0) continue;
          result.columns[at] = columns == nullptr ? i : columns[i];
          result.values[at++] = values[i];
        }
      });
    }
  });
  return result;
}

}  // namespace ballast::kernels
