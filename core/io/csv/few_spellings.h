#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace ballast::io {

// Every way in which a column writes its numbers, while they are few and short, as labels are.
class FewSpellings {
 public:
  // The text of a number, as from LoadShort.
  void Add(uint64_t spelling) {
    if (!are_many_ && std::ranges::count(spellings_, spelling) == 0) AddNew(spelling);
  }
  // For a number written as to_chars would. Only small ones count, which takes no search.
  void AddInteger(int64_t value) {
    const uint64_t bit = static_cast<uint64_t>(value) - kLeastInteger;
    integers_ |= uint64_t{bit < kLimit} << bit % kLimit;
  }
  // For a column that holds no labels.
  void GiveUp() { are_many_ = true; }
  void Merge(const FewSpellings& later);

  // The integers, and then the others in the order in which they came. None if they are many, or
  // all integers.
  std::vector<std::string> List() const;

 private:
  static constexpr int kLimit = 64;
  static constexpr int64_t kLeastInteger = -1;

  void AddNew(uint64_t spelling);

  std::vector<uint64_t> spellings_;
  uint64_t integers_ = 0;
  bool are_many_ = false;
};

}  // namespace ballast::io
