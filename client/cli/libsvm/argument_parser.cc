#include "client/cli/libsvm/argument_parser.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"

namespace ballast::cli {

bool LibsvmArguments::HasOption() const {
  return next_ < words_.size() && words_[next_].size() > 1 && words_[next_].front() == '-';
}

const std::string& LibsvmArguments::Option() { return option_ = words_[next_++]; }

absl::StatusOr<std::string> LibsvmArguments::Text() {
  if (next_ == words_.size()) return UsageError(Printable(option_) + " needs a value");
  return words_[next_++];
}

absl::StatusOr<double> LibsvmArguments::Number() {
  ASSIGN_OR_RETURN(const std::string text, Text());
  double number = 0;
  if (absl::SimpleAtod(text, &number) && std::isfinite(number)) return number;
  return UsageError(absl::StrCat(Printable(option_), " takes a number, not ", Quoted(text)));
}

absl::StatusOr<int32_t> LibsvmArguments::Whole(int32_t least, int32_t most) {
  ASSIGN_OR_RETURN(const double number, Number());
  if (number >= least && number <= most && number == std::trunc(number)) return number;
  return UsageError(absl::StrCat(option_, " takes a whole number from ", least, " to ", most,
                                 ", not ", Quoted(words_[next_ - 1])));
}

absl::StatusOr<std::vector<std::string>> LibsvmArguments::Files(size_t least, size_t most,
                                                                std::string_view what) {
  std::vector<std::string> files(words_.begin() + next_, words_.end());
  if (files.size() < least) return UsageError(absl::StrCat("name ", what));
  if (files.size() > most) {
    return UsageError(absl::StrCat("too many arguments; after the options, name only ", what));
  }
  if (std::ranges::any_of(files, &std::string::empty)) return UsageError("a file's name is empty");
  return files;
}

absl::Status LibsvmArguments::UnknownOption() const {
  return UsageError(absl::StrCat("unknown option ", Quoted(option_)));
}

absl::Status LibsvmArguments::UsageError(std::string_view problem) const {
  return absl::InvalidArgumentError(absl::StrCat(problem, "; see 'ballast ", tool_, " --help'"));
}

}  // namespace ballast::cli
