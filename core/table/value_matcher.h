// This finds a label or a category that another table, or a user, writes in another way. One reader
// takes `?` or `None` for a missing cell and another for text, and one writes true where another
// writes 1. The same row must get the same score either way.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

#include "core/table/vocabulary.h"

namespace ballast::table {

// Const methods are thread-safe.
class ValueMatcher {
 public:
  struct Options {
    // If true, text matches only by Vocabulary::Match, or as a number.
    bool exact_text = false;
    // This says whether the known table had missing cells. If it did, a spelling such as `?` stands
    // for a missing cell. If it did not, a missing cell stands for the known value with such a
    // spelling, if there is exactly one.
    bool has_missing = true;
    // This mark is tried first for a number such as 1,250.
    char decimal = '.';
  };

  // `known` must outlive the matcher.
  ValueMatcher(const Vocabulary& known, const Options& options);

  // Returns the value's code, kUnseen or kMissing. It tries the value as it is, then as a number in
  // any notation, in any letter case and Unicode form, and as a truth value. A vocabulary that
  // holds two spellings of one value was made to keep them apart, so case and form must then match.
  int32_t Find(std::string_view value) const;
  // Returns the code that stands for a missing cell.
  int32_t missing() const { return missing_; }

  // Writes the code of each cell to every `stride`th place of `codes`.
  void Encode(const Cells& cells, int32_t* codes, int64_t stride = 1) const;

 private:
  int32_t FindNumber(std::string_view value) const;
  int32_t FindTruthValue(std::string_view folded) const;

  const Vocabulary& known_;
  Options options_;
  // If true, another spelling of a number could mean either of two values.
  bool has_equal_numbers_;
  absl::flat_hash_map<std::string, int32_t> folded_;
  int32_t missing_ = kMissing;
};

}  // namespace ballast::table
