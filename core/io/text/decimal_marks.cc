#include "core/io/text/decimal_marks.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/text.h"

namespace ballast::io {
namespace {

// Of numbers with three decimals, a tenth have fewer once their last zeros are left out. Cells that
// show a mark are strays if there are this many ambiguous ones for each.
constexpr int64_t kAmbiguousPerStray = 32;

constexpr std::string_view kDigits = "0123456789";

}  // namespace

void MarkCounts::Add(std::string_view number, char decimal, int64_t count) {
  const size_t mark = number.find_first_of(".,");
  if (mark == std::string_view::npos) return;
  const size_t first = number.find_first_of(kDigits);
  const auto is_digits = [&](size_t begin, size_t end) {
    return std::ranges::all_of(number.substr(begin, end - begin), absl::ascii_isdigit);
  };
  const size_t end = number.find_last_of(kDigits) + 1;
  const bool may_be_grouped = first < mark && mark - first <= kGroupDigits &&
                              number[first] != '0' && end == mark + 1 + kGroupDigits &&
                              is_digits(first, mark) && is_digits(mark + 1, end);
  (may_be_grouped ? ambiguous_[number[mark] == ','] : showing_[decimal == ',']) += count;
}

void MarkCounts::Merge(const MarkCounts& other) {
  for (size_t i = 0; i < showing_.size(); ++i) {
    showing_[i] += other.showing_[i];
    ambiguous_[i] += other.ambiguous_[i];
  }
}

std::optional<char> WeighEvidence(const MarkCounts& column, const MarkEvidence& evidence) {
  const auto& [shown, cells, otherwise, trained] = evidence;
  if (trained != nullptr) {
    if (trained->decimal == shown) return shown;
    const int64_t as_trained = column.Ambiguous(trained->is_grouped ? shown : trained->decimal);
    if (cells < as_trained && cells <= 1 + as_trained / kAmbiguousPerStray) return trained->decimal;
    if (as_trained > 0 && cells <= as_trained) return std::nullopt;
  }
  if (otherwise == shown) return shown;
  // Whole amounts often have a few with cents among them, so little evidence does for grouping.
  const int64_t doubted =
      column.Ambiguous(shown) + (otherwise ? column.Ambiguous(OtherMark(shown)) : 0);
  return cells * kAmbiguousPerStray < doubted ? std::nullopt : std::optional(shown);
}

std::string DescribeWeakEvidence(std::string_view column, const MarkEvidence& evidence,
                                 std::string_view example) {
  return absl::StrCat("the numbers in column ", Quoted(column),
                      " may have three decimals or grouped thousands, and only ", evidence.cells,
                      evidence.cells == 1 ? " cell of the table has" : " cells of the table have",
                      evidence.shown == ',' ? " a decimal comma" : " a decimal point",
                      example.empty() ? "" : absl::StrCat(" (", example, ")"),
                      "; correct any stray cell, or pass `decimal=.` or `decimal=,`");
}

}  // namespace ballast::io
