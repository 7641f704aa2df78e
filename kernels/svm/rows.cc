#include "kernels/svm/rows.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

#include "base/arithmetic.h"

namespace ballast::kernels {
namespace {

// Up to this width, unused columns cost less than finding them.
constexpr int64_t kNarrow = 32;
constexpr double kMostColumnsShare = 0.9;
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

bool IsWhole(double value) { return value == 0 || value == std::trunc(value); }

// Calls `function(values, columns, count)`. `columns` is null if the row is dense.
template <typename Function>
void VisitMatrixRow(const MatrixView& matrix, int64_t row, const Function& function) {
  matrix.Visit([&](const auto* values) {
    const int64_t start = matrix.sparse() ? matrix.row_starts[row] : row * matrix.columns;
    const int64_t count = matrix.sparse() ? matrix.row_starts[row + 1] - start : matrix.columns;
    // A sparse matrix with no values may have no columns either, and then reads as dense and empty.
    function(values + start, matrix.sparse() ? matrix.value_columns + start : nullptr, count);
  });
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
  if (too_wide() && !UsesMostColumns(pool)) DropUnusedColumns(pool);
  must_stay_sparse_ = too_wide();
  centre_.resize(columns_);
  if (kind == KernelKind::kRbf && !must_stay_sparse_) FindCentre();
  Measure(pool);
}

SvmRows::SvmRows(const SvmRows& model, const MatrixView& matrix, std::span<const int64_t> chosen,
                 ThreadPool& pool)
    : parts_({matrix}),
      chosen_(chosen),
      kind_(model.kind_),
      rows_(chosen.size()),
      columns_(model.columns_),
      stored_values_(rows_ * CeilDiv(matrix.stored_values(), std::max<int64_t>(matrix.rows, 1))),
      must_stay_sparse_(model.must_stay_sparse_),
      centre_(model.centre_) {
  if (model.kept_columns_ || matrix.columns > columns_) CopyProjected(model, pool);
  if (model.may_be_sparse()) Measure(pool);
}

SvmRows::SvmRows(const SvmRows& rows, std::span<const int64_t> moved,
                 const std::function<double(int64_t column, double value)>& move, ThreadPool& pool)
    : parts_(rows.parts_),
      kept_columns_(rows.kept_columns_),
      moved_(moved.begin(), moved.end()),
      kind_(rows.kind_),
      rows_(rows.rows_),
      columns_(rows.columns_),
      stored_values_(rows.stored_values_),
      must_stay_sparse_(rows.must_stay_sparse_),
      centre_(rows.centre_) {
  for (const int64_t row : moved) {
    moved_starts_.push_back(moved_values_.size());
    rows.ForEachValue(
        row, [&](int64_t column, double value) { moved_values_.push_back(move(column, value)); });
  }
  Measure(pool);
}

template <typename Function>
void SvmRows::VisitRow(int64_t row, const Function& function) const {
  const auto moved = std::ranges::lower_bound(moved_, row);
  const bool is_moved = moved != moved_.end() && *moved == row;
  if (!chosen_.empty()) row = chosen_[row];
  const MatrixView* part = parts_.data();
  for (; row >= part->rows; ++part) row -= part->rows;
  if (!is_moved) return VisitMatrixRow(*part, row, function);
  VisitMatrixRow(*part, row, [&](const auto* /*values*/, const int32_t* columns, int64_t count) {
    function(moved_values_.data() + moved_starts_[moved - moved_.begin()], columns, count);
  });
}

void SvmRows::ForEachValue(int64_t row,
                           const std::function<void(int64_t column, double value)>& use) const {
  VisitRow(row, [&](const auto* values, const int32_t* columns, int64_t count) {
    for (int64_t i = 0; i < count; ++i) use(columns == nullptr ? i : columns[i], values[i]);
  });
}

template <typename Keep>
double SvmRows::Project(const MatrixView& matrix, int64_t row, const Keep& keep) const {
  const auto number = [&](int64_t column) -> int64_t {
    if (!kept_columns_) return column;
    const auto found = std::ranges::lower_bound(*kept_columns_, column);
    return found != kept_columns_->end() && *found == column ? found - kept_columns_->begin()
                                                             : columns_;
  };
  double left_out = 0;
  VisitMatrixRow(matrix, row, [&](const auto* values, const int32_t* columns, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const double value = values[i];
      if (value == 0) continue;
      if (const int64_t column = number(columns == nullptr ? i : columns[i]); column < columns_) {
        keep(column, value);
      } else {
        left_out += value * value;
      }
    }
  });
  return left_out;
}

void SvmRows::CopyProjected(const SvmRows& model, ThreadPool& pool) {
  const auto for_each_row = [&](const auto& function) {
    pool.ForRanges(rows_, RowsPerTask(), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) function(row);
    });
  };
  Buffer<int64_t>& starts = renumbered_starts_.emplace_back(rows_ + 1, 0);
  for_each_row([&](int64_t row) {
    model.Project(parts_[0], chosen_[row], [&](int64_t, double) { ++starts[row + 1]; });
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<int32_t>& columns = renumbered_columns_.emplace_back(starts.back());
  projected_values_.resize(starts.back());
  for_each_row([&](int64_t row) {
    int64_t at = starts[row];
    model.Project(parts_[0], chosen_[row], [&](int64_t column, double value) {
      columns[at] = column;
      projected_values_[at++] = value;
    });
  });
  parts_ = {MatrixView::Sparse(projected_values_.data(), columns.data(), starts, columns_)};
  chosen_ = {};
}

void SvmRows::Locate(const MatrixView& matrix, ThreadPool& pool,
                     const std::function<void(int64_t row, const Position& position)>& use) const {
  const bool centred = centre_length() > 0;
  const bool same_columns = !kept_columns_ && !matrix.sparse() && matrix.columns == columns_;
  const int64_t row_length =
      matrix.stored_values() / std::max<int64_t>(matrix.rows, 1) + (centred ? columns_ : 0);
  const int64_t grain = CeilDiv(kValuesPerTask, 1 + row_length);
  pool.ForRanges(matrix.rows, grain, [&](int64_t begin, int64_t end) {
    std::vector<double> dense(centred ? columns_ : 0);
    for (int64_t row = begin; row < end; ++row) {
      if (centred && same_columns) {  // The same result, sooner.
        VisitMatrixRow(matrix, row, [&](const auto* values, const int32_t*, int64_t) {
          use(row, {std::sqrt(SquaredDistance(values, centre_.data(), columns_)), 0,
                    std::all_of(values, values + columns_, IsWhole)});
        });
        continue;
      }
      std::ranges::fill(dense, 0);
      double square = 0;
      bool whole = true;
      const double left_out = Project(matrix, row, [&](int64_t column, double value) {
        whole = whole && IsWhole(value);
        if (centred) {
          dense[column] = value;
        } else if (kind_ != KernelKind::kPrecomputed) {
          square += value * value;
        } else if (column > 0) {
          square = std::max(square, std::abs(value));
        }
      });
      if (centred) square = SquaredDistance(dense.data(), centre_.data(), columns_);
      use(row, {.distance = std::sqrt(square), .left_out = left_out, .whole = whole});
    }
  });
}

double SvmRows::centre_length() const {
  return std::sqrt(std::inner_product(centre_.begin(), centre_.end(), centre_.begin(), 0.0));
}

bool SvmRows::IsSparseAndWhole(ThreadPool& pool) const {
  if (!may_be_sparse()) return false;
  std::atomic<bool> whole = true;
  pool.ForRanges(rows_, RowsPerTask(), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end && whole; ++row) {
      VisitRow(row, [&](const auto* values, const int32_t* /*columns*/, int64_t count) {
        if (!std::all_of(values, values + count, IsWhole)) whole = false;
      });
    }
  });
  return whole;
}

int64_t SvmRows::RowsPerTask() const {
  return CeilDiv(kValuesPerTask, 1 + stored_values_ / std::max<int64_t>(rows_, 1));
}

// Dropping the few others would then cost more than it saves.
bool SvmRows::UsesMostColumns(ThreadPool& pool) const {
  if (columns_ > stored_values_) return false;
  std::vector<std::atomic<bool>> used(columns_);
  for (const MatrixView& part : parts_) {
    if (!part.sparse()) continue;
    const int32_t* columns = part.value_columns + part.row_starts[0];
    pool.ForRanges(part.stored_values(), kValuesPerTask, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        // Threads that only read a cache line can share it.
        if (used[columns[i]].load(std::memory_order_relaxed)) continue;
        used[columns[i]].store(true, std::memory_order_relaxed);
      }
    });
  }
  return std::count(used.begin(), used.end(), true) > kMostColumnsShare * columns_;
}

// Keeps the order, and every column of a dense part, whose numbers therefore stay.
void SvmRows::DropUnusedColumns(ThreadPool& pool) {
  int64_t dense_columns = 0;
  absl::flat_hash_map<int32_t, int32_t> numbers;
  const auto stored_columns = [](const MatrixView& part) {
    return std::span(part.value_columns + part.row_starts[0], part.stored_values());
  };
  for (const MatrixView& part : parts_) {
    if (part.sparse()) {
      const std::span<const int32_t> stored = stored_columns(part);
      const int64_t grain = std::max(kValuesPerTask, CeilDiv(stored.size(), pool.threads()));
      std::vector<absl::flat_hash_set<int32_t>> found(CeilDiv(stored.size(), grain));
      pool.ForRanges(stored.size(), grain, [&](int64_t begin, int64_t end) {
        found[begin / grain].insert(stored.begin() + begin, stored.begin() + end);
      });
      for (const auto& some : found) {
        for (const int32_t column : some) numbers.try_emplace(column, column);
      }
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
  std::vector<int32_t>& kept = kept_columns_.emplace(dense_columns);
  std::iota(kept.begin(), kept.end(), 0);
  kept.insert(kept.end(), used.begin(), used.end());

  for (MatrixView& part : parts_) {
    if (!part.sparse()) continue;
    const int64_t first = part.row_starts[0];
    Buffer<int32_t>& columns = renumbered_columns_.emplace_back(part.stored_values());
    pool.ForRanges(columns.size(), kValuesPerTask, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) columns[i] = numbers.at(part.value_columns[first + i]);
    });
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

auto SvmRows::SquaredDistanceFromCentre() const {
  // The centre's squared length from each column on.
  std::vector<double> tail(centre_.size() + 1);
  for (int64_t c = std::ssize(centre_) - 1; c >= 0; --c) {
    tail[c] = tail[c + 1] + centre_[c] * centre_[c];
  }
  return [this, tail = std::move(tail)](const auto* values, const int32_t* columns, int64_t count) {
    if (kind_ == KernelKind::kPrecomputed) return LargestValue(values, columns, count);
    if (columns == nullptr) return SquaredDistance(values, centre_.data(), count) + tail[count];
    double sum = tail[0] * (1 + kCancellationMargin);
    for (int64_t i = 0; i < count; ++i) sum += values[i] * (values[i] - 2.0 * centre_[columns[i]]);
    return sum;
  };
}

Buffer<double> SvmRows::Distances(ThreadPool& pool) const {
  const auto squared_distance = SquaredDistanceFromCentre();
  Buffer<double> distances(rows_);
  pool.ForRanges(rows_, RowsPerTask(), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      VisitRow(row, [&](const auto* values, const int32_t* columns, int64_t count) {
        distances[row] = std::sqrt(std::max(squared_distance(values, columns, count), 0.0));
      });
    }
  });
  return distances;
}

void SvmRows::Measure(ThreadPool& pool) {
  const auto squared_distance = SquaredDistanceFromCentre();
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

CompressedRows SvmRows::Compress(ThreadPool& pool, int64_t first_value) const {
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
  for (int64_t& start : result.starts) start += first_value;
  return result;
}

}  // namespace ballast::kernels
