#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ballast::resample {

// Records which rows of a sequence are kept. It takes two bits a row, or no memory if all are kept.
// It is immutable.
class KeepBitmap {
 public:
  // Keeps all of the `size` rows except those `removed`, which must be distinct.
  explicit KeepBitmap(int64_t size, std::span<const int64_t> removed = {});

  // Records rows one at a time. All are kept at first.
  class Builder {
   public:
    explicit Builder(int64_t size) : size_(size), words_(size / kWordBits + 1, ~uint64_t{0}) {}

    void Set(int64_t row, bool keep) {
      uint64_t& word = words_[row / kWordBits];
      word = (word & ~(uint64_t{1} << (row % kWordBits))) | (uint64_t{keep} << (row % kWordBits));
    }

    KeepBitmap Finish() &&;

   private:
    int64_t size_;
    std::vector<uint64_t> words_;
  };

  int64_t count() const { return CountBefore(size_); }
  bool Keeps(int64_t row) const {
    return words_.empty() || ((words_[row / kWordBits] >> (row % kWordBits)) & 1) != 0;
  }
  // Returns how many rows before this one are kept. `row` may be the size.
  int64_t CountBefore(int64_t row) const;
  // Returns the kept row that has `rank` kept rows before it, or the size if `rank` is count().
  int64_t Find(int64_t rank) const;
  // Returns the result of Find for each of `count` ranks, from `first_rank` on.
  std::vector<int64_t> FindRange(int64_t first_rank, int64_t count) const;

  int64_t bytes() const { return words_.size() * (sizeof(uint64_t) + sizeof(int64_t)); }

 private:
  static constexpr int64_t kWordBits = 64;

  int64_t size_;
  std::vector<uint64_t> words_;  // The bits from size_ on are set, and there is at least one.
  std::vector<int64_t> ranks_;   // The kept rows before each word.
};

}  // namespace ballast::resample
