#include "core/resample/clean/keep_bitmap.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ballast::resample {

KeepBitmap::KeepBitmap(int64_t size, std::span<const int64_t> removed) : size_(size) {
  if (removed.empty()) return;
  Builder builder(size);
  for (const int64_t row : removed) builder.Set(row, false);
  *this = std::move(builder).Finish();
}

KeepBitmap KeepBitmap::Builder::Finish() && {
  KeepBitmap bitmap(size_);
  bitmap.words_ = std::move(words_);
  bitmap.ranks_.reserve(bitmap.words_.size());
  int64_t rank = 0;
  for (const uint64_t word : bitmap.words_) {
    bitmap.ranks_.push_back(rank);
    rank += std::popcount(word);
  }
  return bitmap;
}

int64_t KeepBitmap::CountBefore(int64_t row) const {
  if (words_.empty()) return row;
  const uint64_t before = (uint64_t{1} << (row % kWordBits)) - 1;
  return ranks_[row / kWordBits] + std::popcount(words_[row / kWordBits] & before);
}

int64_t KeepBitmap::Find(int64_t rank) const {
  if (words_.empty()) return rank;
  const int64_t w = std::ranges::upper_bound(ranks_, rank) - ranks_.begin() - 1;
  uint64_t word = words_[w];
  for (int64_t skipped = ranks_[w]; skipped < rank; ++skipped) word &= word - 1;
  return w * kWordBits + std::countr_zero(word);
}

std::vector<int64_t> KeepBitmap::FindRange(int64_t first_rank, int64_t count) const {
  std::vector<int64_t> rows;
  rows.reserve(count);
  for (int64_t row = Find(first_rank); std::ssize(rows) < count; ++row) {
    if (Keeps(row)) rows.push_back(row);
  }
  return rows;
}

}  // namespace ballast::resample
