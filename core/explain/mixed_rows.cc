#include "core/explain/mixed_rows.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/explain/feature_row.h"
#include "core/table/features/matrix.h"

namespace ballast::explain {
namespace {

constexpr int32_t kNoRank = -1;
constexpr int64_t kPairsPerTask = 256;
constexpr int64_t kBytesPerMergedValue = 2 * sizeof(double) + 3 * sizeof(int32_t);
constexpr int64_t kBytesPerMergedPair = 256;
// What a mixed row takes here and in the predictor, beside its values and its scores.
constexpr int64_t kBytesPerMixedRow = 64;

int64_t LongestRow(const kernels::MatrixView& rows) {
  if (!rows.sparse()) return rows.columns;
  int64_t longest = 0;
  for (int64_t row = 0; row < rows.rows; ++row) {
    longest = std::max(longest, rows.row_starts[row + 1] - rows.row_starts[row]);
  }
  return longest;
}

int64_t MixedRowCount(Mixing::Pattern pattern, int64_t columns) {
  return pattern == Mixing::Pattern::kEachColumn ? columns : 2 * std::max<int64_t>(columns - 1, 0);
}

// Returns the range of ranks that a mixed row takes from the donor.
std::pair<int32_t, int32_t> DonatedRanks(Mixing::Pattern pattern, int32_t columns, int32_t row) {
  if (pattern == Mixing::Pattern::kEachColumn) return {row, row + 1};
  if (row < columns - 1) return {0, row + 1};
  return {row - (columns - 1) + 1, columns};
}

// Sets the size without copying the old contents.
template <typename T>
void Resize(Buffer<T>& buffer, int64_t size) {
  if (size > static_cast<int64_t>(buffer.capacity())) buffer = Buffer<T>();
  buffer.resize(size);
}

}  // namespace

int64_t MixedRowScorer::PairsAtOnce(const Mixing& mixing) const {
  const int64_t length =
      LongestRow(mixing.bases) + (mixing.bases.sparse() ? LongestRow(mixing.donors) : 0);
  const int64_t rows = MixedRowCount(mixing.pattern, std::min<int64_t>(length, columns_.size()));
  const int64_t bytes = kBytesPerMergedPair + length * kBytesPerMergedValue +
                        rows * (kBytesPerMixedRow + scorer_.count() * int64_t{sizeof(double)});
  return std::max<int64_t>(block_bytes_ / bytes, 1);
}

// `rank_of` has kNoRank for each column, before and after.
void MixedRowScorer::Merge(const Mixing& mixing, const Mixing::Pair& pair,
                           std::vector<int32_t>& rank_of, MergedPair& merged) const {
  constexpr int32_t kEnd = std::numeric_limits<int32_t>::max();
  const FeatureRow base(mixing.bases, pair.base);
  const FeatureRow donor(mixing.donors, pair.donor);
  const size_t most = base.values.size() + (mixing.bases.sparse() ? donor.values.size() : 0);
  const auto renew = [&](auto&... lists) { ((lists.clear(), lists.reserve(most)), ...); };
  renew(merged.features, merged.base, merged.donor, merged.ranks, merged.columns);
  for (size_t b = 0, d = 0; b < base.values.size() || d < donor.values.size();) {
    const int32_t in_base = b < base.values.size() ? base.feature(b) : kEnd;
    const int32_t in_donor = d < donor.values.size() ? donor.feature(d) : kEnd;
    merged.features.push_back(std::min(in_base, in_donor));
    merged.base.push_back(in_base <= in_donor ? base.values[b++] : 0);
    merged.donor.push_back(in_donor <= in_base ? donor.values[d++] : 0);
    const bool differs = merged.base.back() != merged.donor.back();
    // Until the order is known, the place of a rank holds the column.
    const int32_t column = differs ? columns_.Of(merged.features.back()) : kNoRank;
    merged.ranks.push_back(column);
    if (differs && std::exchange(rank_of[column], 0) == kNoRank) merged.columns.push_back(column);
  }
  const int32_t count = merged.columns.size();
  for (int32_t i = 1; mixing.pattern == Mixing::Pattern::kBothOrders && i < count; ++i) {
    const resample::Draw draw = mixing.random->At(resample::Purpose::kRow, pair.address, i);
    std::swap(merged.columns[i], merged.columns[draw.Below(i + 1)]);
  }
  for (int32_t rank = 0; rank < count; ++rank) rank_of[merged.columns[rank]] = rank;
  for (int32_t& rank : merged.ranks) rank = rank == kNoRank ? kNoRank : rank_of[rank];
  for (const int32_t column : merged.columns) rank_of[column] = kNoRank;
}

// A sparse mixed row stores every feature of its pair, with zeros where it has no value.
kernels::MatrixView MixedRowScorer::Build(const Mixing& mixing, int64_t begin, int64_t end) {
  const bool sparse = mixing.bases.sparse();
  const int64_t rows = end - begin;
  const int64_t values = row_starts_[end] - row_starts_[begin];
  Resize(values_, values);
  Resize(features_, sparse ? values + 1 : 0);
  Resize(block_starts_, rows + 1);
  block_starts_[rows] = values;
  pool_.ForRanges(rows, table::RowsPerTask(values / rows), [&](int64_t from, int64_t to) {
    int64_t index = std::ranges::upper_bound(first_rows_, begin + from) - first_rows_.begin() - 1;
    for (int64_t row = begin + from; row < begin + to; ++row) {
      while (row >= first_rows_[index + 1]) ++index;
      const MergedPair& pair = merged_[index];
      const auto [low, high] =
          DonatedRanks(mixing.pattern, pair.columns.size(), row - first_rows_[index]);
      const int64_t start = row_starts_[row] - row_starts_[begin];
      block_starts_[row - begin] = start;
      double* const out = values_.data() + start;
      for (size_t i = 0; i < pair.ranks.size(); ++i) {
        const double own = pair.base[i];
        const double donated = pair.donor[i];
        out[i] = pair.ranks[i] >= low && pair.ranks[i] < high ? donated : own;
      }
      if (sparse) std::ranges::copy(pair.features, features_.begin() + start);
    }
  });
  const int64_t width = std::max(mixing.bases.columns, mixing.donors.columns);
  if (!sparse) return kernels::MatrixView::Dense(values_.data(), rows, width);
  return kernels::MatrixView::Sparse(values_.data(), features_.data(), block_starts_, width);
}

absl::Status MixedRowScorer::ScoreMerged(const Mixing& mixing, const Progress& progress) {
  first_rows_.assign(1, 0);
  for (const MergedPair& pair : merged_) {
    first_rows_.push_back(first_rows_.back() + MixedRowCount(mixing.pattern, pair.columns.size()));
  }
  const int64_t rows = first_rows_.back();
  Resize(row_starts_, rows + 1);
  row_starts_[0] = 0;
  for (size_t index = 0; index < merged_.size(); ++index) {
    for (int64_t row = first_rows_[index]; row < first_rows_[index + 1]; ++row) {
      row_starts_[row + 1] = row_starts_[row] + std::ssize(merged_[index].features);
    }
  }
  Resize(scores_, rows * scorer_.count());

  const int64_t value_bytes = sizeof(double) + (mixing.bases.sparse() ? sizeof(int32_t) : 0);
  const int64_t blocks = CeilDiv(row_starts_[rows] * value_bytes, block_bytes_);
  const int64_t block_values = CeilDiv(row_starts_[rows], std::max<int64_t>(blocks, 1));
  for (int64_t begin = 0, end = 0; begin < rows; begin = end) {
    const auto beyond = std::ranges::lower_bound(row_starts_, row_starts_[begin] + block_values);
    end = std::min<int64_t>(beyond - row_starts_.begin(), rows);
    const auto scores =
        std::span(scores_).subspan(begin * scorer_.count(), (end - begin) * scorer_.count());
    RETURN_IF_ERROR(scorer_.Score(Build(mixing, begin, end), mixing.scale, scores,
                                  progress.Part(1.0 * begin / rows, 1.0 * end / rows)));
  }
  return progress.Report(1);
}

absl::Status MixedRowScorer::Run(const Mixing& mixing, const Progress& progress, const Use& use) {
  if (mixing.pairs == 0) return absl::OkStatus();
  const int64_t at_once = CeilDiv(mixing.pairs, CeilDiv(mixing.pairs, PairsAtOnce(mixing)));
  for (int64_t first = 0; first < mixing.pairs; first += at_once) {
    const int64_t count = std::min(at_once, mixing.pairs - first);
    merged_.resize(count);
    pool_.ForRanges(count, kPairsPerTask, [&](int64_t begin, int64_t end) {
      std::vector<int32_t> rank_of(columns_.size(), kNoRank);
      for (int64_t i = begin; i < end; ++i) {
        Merge(mixing, mixing.pair(first + i), rank_of, merged_[i]);
      }
    });
    RETURN_IF_ERROR(ScoreMerged(
        mixing, progress.Part(1.0 * first / mixing.pairs, 1.0 * (first + count) / mixing.pairs)));
    for (int64_t i = 0; i < count; ++i) {
      const auto scores =
          std::span(scores_).subspan(first_rows_[i] * scorer_.count(),
                                     (first_rows_[i + 1] - first_rows_[i]) * scorer_.count());
      RETURN_IF_ERROR(use(first + i, merged_[i].columns, scores));
    }
  }
  return absl::OkStatus();
}

}  // namespace ballast::explain
