#include "core/model/validation/copies.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "core/table/features/feature_encoder.h"

namespace ballast::model {
namespace {

// A table with fewer distinct rows than this is a list of cases that keep coming up.
constexpr int64_t kLeastDistinctRows = 50;
// The frequencies of values are taken from about this many cells, but at least this many rows.
constexpr int64_t kSampledCells = 1 << 20;
constexpr int64_t kLeastSampledRows = 1000;
// Equal rows are copies if chance gives under one such row, or under this share of them.
constexpr double kChanceShare = 0.25;
// A row that makes up this share of the table, with so many times the equals of an average row of
// its class, is a common value such as all zeros.
constexpr double kCommonShare = 0.05;
constexpr double kCommonFactor = 20;

// A feature's position, and the bits of its value.
using Cell = std::pair<int64_t, uint64_t>;

// Calls `visit(cell)` for each category of the row, and for each number that is not 0.
template <typename Visit>
void ForEachCell(const table::FittedEncoding& fitted, int64_t row, const Visit& visit) {
  const int64_t categorical = fitted.encoding.categorical.size();
  for (int64_t i = 0; i < categorical; ++i) {
    visit(Cell(i, fitted.features.codes[row * categorical + i]));
  }
  const kernels::MatrixView numbers = fitted.features.numbers.view();
  const int64_t begin = numbers.sparse() ? numbers.row_starts[row] : row * numbers.columns;
  const int64_t end = numbers.sparse() ? numbers.row_starts[row + 1] : begin + numbers.columns;
  numbers.Visit([&](const auto* values) {
    for (int64_t i = begin; i < end; ++i) {
      if (values[i] == 0) continue;
      const int64_t column = numbers.sparse() ? numbers.value_columns[i] : i - begin;
      visit(Cell(categorical + column, std::bit_cast<uint64_t>(static_cast<double>(values[i]))));
    }
  });
}

// For each row, the first that has the same features.
std::vector<int32_t> FirstEqualRows(const table::FittedEncoding& fitted, ThreadPool& pool) {
  const int64_t rows = fitted.features.numbers.rows();
  std::vector<size_t> hashes(rows);
  pool.ForRanges(rows, table::RowsPerTask(1), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      ForEachCell(fitted, row,
                  [&](const Cell& cell) { hashes[row] = absl::HashOf(hashes[row], cell); });
    }
  });
  const auto cells_of = [&](int32_t row) {
    std::vector<Cell> cells;
    ForEachCell(fitted, row, [&](const Cell& cell) { cells.push_back(cell); });
    return cells;
  };
  const auto hash = [&](int32_t row) { return hashes[row]; };
  const auto equal = [&](int32_t a, int32_t b) {
    return hashes[a] == hashes[b] && cells_of(a) == cells_of(b);
  };
  absl::flat_hash_set<int32_t, decltype(hash), decltype(equal)> distinct(rows, hash, equal);
  std::vector<int32_t> firsts(rows);
  for (int32_t row = 0; row < rows; ++row) {
    ThrowIfCancelled();
    firsts[row] = *distinct.insert(row).first;
  }
  return firsts;
}

// How often each value occurs in its column, in evenly spaced rows.
class Frequencies {
 public:
  explicit Frequencies(const table::FittedEncoding& fitted) : fitted_(fitted) {
    const int64_t rows = fitted.features.numbers.rows();
    const int64_t cells =
        fitted.features.numbers.view().stored_values() + fitted.features.codes.size();
    const int64_t step =
        std::max<int64_t>(std::min(cells / kSampledCells, rows / kLeastSampledRows), 1);
    for (int64_t row = 0; row < rows; row += step, ++sampled_) {
      ThrowIfCancelled();
      ForEachCell(fitted, row, [&](const Cell& cell) {
        ++counts_[cell];
        ++nonzeros_[cell.first];
      });
    }
    // Summed in a fixed order, so that the folds repeat.
    std::vector<double> terms;
    for (const auto& [column, count] : nonzeros_) terms.push_back(LogShareOfZero(column));
    std::ranges::sort(terms);
    log_all_zero_ = std::accumulate(terms.begin(), terms.end(), 0.0);
  }

  // The chance of that row if the columns were independent. Each of its values has at least the
  // share `least` of its column.
  double ChanceOf(int64_t row, double least) const {
    double log_chance = log_all_zero_;
    ForEachCell(fitted_, row, [&](const Cell& cell) {
      const auto found = counts_.find(cell);
      const double share = found == counts_.end() ? 0 : found->second / sampled_;
      log_chance += std::log(std::max(share, least)) - LogShareOfZero(cell.first);
    });
    return std::exp(log_chance);
  }

 private:
  // A column without zeros counts as having half a row of them, which cancels out again.
  double LogShareOfZero(int64_t column) const {
    const auto found = nonzeros_.find(column);
    return found == nonzeros_.end() ? 0
                                    : std::log(std::max(sampled_ - found->second, 0.5) / sampled_);
  }

  const table::FittedEncoding& fitted_;
  double sampled_ = 0;
  absl::flat_hash_map<Cell, int32_t> counts_;
  absl::flat_hash_map<int64_t, int32_t> nonzeros_;
  double log_all_zero_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<int32_t>> FindCopies(const Examples& examples,
                                                std::span<const table::Role> roles,
                                                ThreadPool& pool) {
  ASSIGN_OR_RETURN(
      const table::FittedEncoding fitted,
      table::FitEncoding(examples.rows, roles, {.medians = table::Medians::kWhereMissing}, pool));
  std::vector<int32_t> firsts = FirstEqualRows(fitted, pool);
  const int32_t rows = firsts.size();
  const auto class_of = [&](int32_t row) {
    return examples.row_classes.empty() ? 0 : std::max(examples.row_classes[row], 0);
  };
  std::vector<int32_t> equals(rows);
  std::vector<double> class_rows(std::max(examples.classes.size(), 1));
  std::vector<double> class_distinct(class_rows.size());
  for (int32_t row = 0; row < rows; ++row) {
    ++equals[firsts[row]];
    ++class_rows[class_of(firsts[row])];
    if (firsts[row] == row) ++class_distinct[class_of(row)];
  }
  const double distinct = std::reduce(class_distinct.begin(), class_distinct.end());
  if (distinct == rows) return firsts;

  const Frequencies frequencies(fitted);
  std::vector<bool> is_copied(rows);
  for (int32_t row = 0; row < rows && distinct >= kLeastDistinctRows; ++row) {
    const double count = equals[row];
    if (count < 2) continue;
    ThrowIfCancelled();
    const double usual = class_rows[class_of(row)] / class_distinct[class_of(row)];
    const bool is_common = count > kCommonShare * rows && count > kCommonFactor * usual;
    const double by_chance = rows * frequencies.ChanceOf(row, count / rows);
    is_copied[row] = !is_common && by_chance < std::max(1.0, kChanceShare * count);
  }
  for (int32_t row = 0; row < rows; ++row) {
    if (!is_copied[firsts[row]]) firsts[row] = row;
  }
  return firsts;
}

}  // namespace ballast::model
