// Labels and categories that differ only in letter case, padding or Unicode form are one.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/table/survey.h"
#include "core/table/vocabulary.h"

namespace ballast::table {

// The text under Unicode's NFKC case folding, without padding. Bytes that are not UTF-8 stay.
std::string Folded(std::string_view text);

// Gives each value of a text column its commonest spelling. A tie goes to the shortest, and then to
// the first in the order of bytes. The result is empty if each value has one spelling, or if the
// survey is not complete. Fails where the case may carry meaning, as in `a` and `A`.
absl::StatusOr<io::Source::Rewrite> UnifySpellings(std::string_view column,
                                                   const ColumnSurvey& survey);

// Finds the values of a vocabulary by Vocabulary::Match, or else by their folded text. A vocabulary
// that holds two spellings of one value was made to keep them apart, so nothing is folded for it.
class FoldedLookup {
 public:
  explicit FoldedLookup(Vocabulary known);

  // A code, or kUnseen.
  int32_t Find(std::string_view value) const;
  const Vocabulary& known() const { return known_; }

 private:
  Vocabulary known_;
  absl::flat_hash_map<std::string, int32_t> folded_;
};

// Gives each value of a text column the spelling that FoldedLookup finds for it in `known`.
io::Source::Rewrite MatchSpellings(const Vocabulary& known);

}  // namespace ballast::table
