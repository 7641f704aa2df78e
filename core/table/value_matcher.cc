#include "core/table/value_matcher.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"

#include "core/io/csv/column_profile.h"
#include "core/io/text/amounts.h"
#include "core/io/text/unicode.h"

namespace ballast::table {
namespace {

constexpr std::pair<std::string_view, std::string_view> kTruthValues[] = {{"true", "1"},
                                                                          {"false", "0"}};
// A float64 tells apart all numbers below this.
constexpr double kExactBelow = 1e15;

bool SpellsMissing(std::string_view value) {
  return io::MissingMarks().Classify(absl::StripAsciiWhitespace(value)) !=
         io::MissingMarks::Kind::kValue;
}

// Returns whether two of the values spell one number, as 1.1 and 1.10 do.
bool HasEqualNumbers(const Vocabulary& known) {
  absl::flat_hash_set<double> numbers;
  return std::ranges::any_of(known.values(), [&](const std::string& value) {
    const std::optional<io::Number> number = io::ParseAmount(value);
    return number && std::abs(number->value) < kExactBelow && !numbers.insert(number->value).second;
  });
}

}  // namespace

ValueMatcher::ValueMatcher(const Vocabulary& known, const Options& options)
    : known_(known), options_(options), has_equal_numbers_(HasEqualNumbers(known)) {
  if (options.exact_text) return;
  const std::vector<std::string>& values = known.values();
  if (!options.has_missing && std::ranges::count_if(values, SpellsMissing) == 1) {
    missing_ = std::ranges::find_if(values, SpellsMissing) - values.begin();
  }
  for (int32_t code = 0; code < known.size(); ++code) {
    if (folded_.try_emplace(io::Folded(known[code]), code).second) continue;
    folded_.clear();
    return;
  }
}

int32_t ValueMatcher::Find(std::string_view value) const {
  if (const int32_t code = known_.Match(value); code != kUnseen) return code;
  if (const int32_t code = FindNumber(value); code != kUnseen) return code;
  if (options_.exact_text) return kUnseen;
  const std::string folded = io::Folded(value);
  if (const auto found = folded_.find(folded); found != folded_.end()) return found->second;
  if (absl::StripAsciiWhitespace(value).empty()) return missing_;
  if (options_.has_missing && SpellsMissing(value)) return kMissing;
  return FindTruthValue(folded);
}

int32_t ValueMatcher::FindNumber(std::string_view value) const {
  if (has_equal_numbers_) return kUnseen;
  for (const char decimal : {options_.decimal, options_.decimal == '.' ? ',' : '.'}) {
    const auto number = io::ParseAmount(absl::StripAsciiWhitespace(value), decimal);
    if (!number || !(std::abs(number->value) < kExactBelow)) continue;
    return known_.Find(SpellNumber(number->value));
  }
  return kUnseen;
}

int32_t ValueMatcher::FindTruthValue(std::string_view folded) const {
  if (known_.size() > 2) return kUnseen;
  Vocabulary given;
  given.Add(folded);
  for (const auto& [word, digit] : kTruthValues) {
    if (given.Match(word) == 0) return known_.Match(digit);
    if (given.Match(digit) == 0) return known_.Match(word);
  }
  return kUnseen;
}

void ValueMatcher::Encode(const Cells& cells, int32_t* codes, int64_t stride) const {
  std::vector<int32_t> matches(cells.values.size());
  std::ranges::transform(cells.values, matches.begin(),
                         [&](const std::string& value) { return Find(value); });
  for (size_t i = 0; i < cells.codes.size(); ++i) {
    codes[i * stride] = cells.codes[i] == kMissing ? missing_ : matches[cells.codes[i]];
  }
}

}  // namespace ballast::table
