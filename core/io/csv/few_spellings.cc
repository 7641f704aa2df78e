#include "core/io/csv/few_spellings.h"

#include <cstring>

#include "absl/strings/str_cat.h"

namespace ballast::io {

void FewSpellings::AddNew(uint64_t spelling) {
  are_many_ = spellings_.size() == kLimit;
  if (!are_many_) spellings_.push_back(spelling);
}

void FewSpellings::Merge(const FewSpellings& later) {
  are_many_ |= later.are_many_;
  integers_ |= later.integers_;
  for (const uint64_t spelling : later.spellings_) Add(spelling);
}

std::vector<std::string> FewSpellings::List() const {
  std::vector<std::string> list;
  if (are_many_ || spellings_.empty()) return list;
  for (int bit = 0; bit < kLimit; ++bit) {
    if ((integers_ >> bit & 1) != 0) list.push_back(absl::StrCat(kLeastInteger + bit));
  }
  for (const uint64_t& spelling : spellings_) {
    const auto* text = reinterpret_cast<const char*>(&spelling);
    list.emplace_back(text, strnlen(text, sizeof(spelling)));
  }
  return list;
}

}  // namespace ballast::io
