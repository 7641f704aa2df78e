#include "core/model/formats/libsvm/lines.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/text/numbers.h"

namespace ballast::model {
namespace {

std::string Found(std::string_view word) {
  return word.empty() ? "the end of the line" : Quoted(word);
}

}  // namespace

bool Lines::HasNext() const { return !absl::StripLeadingAsciiWhitespace(rest_).empty(); }

absl::Status Lines::Next() {
  RETURN_IF_ERROR(CheckCancelled());
  do {
    const size_t end = rest_.find('\n');
    if (end == std::string_view::npos) {
      return absl::InvalidArgumentError(absl::StrCat(noun_, " is truncated: it ends ",
                                                     HasNext() ? "within" : "before", " line ",
                                                     number_ + 1, "; copy it again"));
    }
    line_ = absl::StripAsciiWhitespace(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    ++number_;
  } while (line_.empty());
  return absl::OkStatus();
}

std::string_view Lines::Word() {
  const std::string_view word(line_.begin(), std::ranges::find_if(line_, absl::ascii_isspace));
  line_ = absl::StripLeadingAsciiWhitespace(line_.substr(word.size()));
  return word;
}

absl::Status Lines::End() {
  if (line_.empty()) return absl::OkStatus();
  return Damaged(absl::StrCat("expected the end of the line, but found ", Quoted(Word())));
}

absl::StatusOr<double> Lines::Finite(std::string_view word) const {
  const std::optional<io::Number> number = io::ParsePlainNumber(word);
  if (number && std::isfinite(number->value)) return number->value;
  return Damaged(absl::StrCat("expected a finite number, but found ", Found(word)));
}

absl::StatusOr<int64_t> Lines::Whole(std::string_view word, int64_t least, int64_t most) const {
  int64_t number = 0;
  if (absl::SimpleAtoi(word, &number) && number >= least && number <= most) return number;
  return Damaged(absl::StrCat("expected a whole number from ", least, " to ", most, ", but found ",
                              Found(word)));
}

absl::Status Lines::Damaged(std::string_view how) const {
  return absl::InvalidArgumentError(
      absl::StrCat(noun_, " is damaged at line ", number_, ": ", how));
}

}  // namespace ballast::model
