#include "core/io/text/decimal_marks.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/text.h"

namespace ballast::io {
namespace {

// Of numbers with three decimals, a tenth have fewer once their last zeros are left out. So one
// cell is a stray beside the first number of others, and each further one beside the second more.
constexpr int64_t kOthersForOneStray = 8;
constexpr int64_t kOthersPerStray = 32;

constexpr std::string_view kDigits = "0123456789";

bool AreStrays(int64_t cells, int64_t others) {
  return others >= kOthersForOneStray + kOthersPerStray * std::max<int64_t>(cells - 1, 0);
}

}  // namespace

void MarkCounts::Add(std::string_view number, char decimal, int64_t count) {
  const size_t mark = number.find_first_of(".,");
  if (mark == std::string_view::npos) return;
  const bool is_comma = number[mark] == ',';
  const size_t first = number.find_first_of(kDigits);
  const size_t end = std::min(number.find_first_not_of(kDigits, mark + 1), number.size());
  const bool has_group = end == mark + 1 + kGroupDigits;
  if (has_group && first < mark && mark - first <= kGroupDigits && number[first] != '0' &&
      number.find_first_not_of(kDigits, first) == mark && number.find_last_of(kDigits) + 1 == end) {
    ambiguous_[is_comma] += count;
    return;
  }
  showing_[decimal == ','] += count;
  explains_[is_comma] |= has_group;
}

void MarkCounts::Merge(const MarkCounts& other) {
  for (size_t i = 0; i < showing_.size(); ++i) {
    showing_[i] += other.showing_[i];
    ambiguous_[i] += other.ambiguous_[i];
    explains_[i] |= other.explains_[i];
  }
}

std::optional<char> UsualMark(const MarkCounts& numbers) {
  const char most = numbers.Showing('.') >= numbers.Showing(',') ? '.' : ',';
  const int64_t others = numbers.Showing(OtherMark(most));
  const bool agree =
      others == 0 ? numbers.Showing(most) > 0 : AreStrays(others, numbers.Showing(most));
  return agree ? std::optional(most) : std::nullopt;
}

std::optional<char> WeighEvidence(const MarkCounts& column, const MarkEvidence& evidence) {
  const auto& [shown, table, by_default, trained] = evidence;
  const std::optional<char> usual = UsualMark(table);
  const MarkCounts& showing = usual == shown ? table : column;
  const int64_t cells = showing.Showing(shown);
  if (trained != nullptr && trained->decimal == shown) {
    // Programs write 1.125 whatever the country, so a point groups only where it did in training.
    if (shown == '.' || trained->is_grouped || column.Ambiguous('.') == 0) return shown;
  } else if (trained != nullptr) {
    const int64_t as_trained = column.Ambiguous(trained->is_grouped ? shown : trained->decimal);
    if (cells < as_trained && (cells == 1 || AreStrays(cells, as_trained))) return trained->decimal;
    if (as_trained > 0 && cells <= as_trained) return std::nullopt;
  }
  if (by_default == shown && usual != OtherMark(shown)) return shown;
  int64_t unexplained = 0;
  for (const char mark : {'.', ','})
    unexplained += showing.Explains(mark) ? 0 : column.Ambiguous(mark);
  return AreStrays(cells, unexplained) ? std::nullopt : std::optional(shown);
}

std::string DescribeWeakEvidence(std::string_view column, std::string_view example) {
  return absl::StrCat("the numbers in column ", Quoted(column),
                      " may have three decimals or grouped thousands, and too few cells tell which",
                      example.empty() ? "" : absl::StrCat(" (", example, ")"),
                      "; correct any stray cell, or pass `decimal=.` or `decimal=,`");
}

}  // namespace ballast::io
