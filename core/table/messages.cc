#include "core/table/messages.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

#include "base/text.h"

namespace ballast::table {
namespace {

constexpr size_t kLongestList = 24;

}  // namespace

std::string ListOf(std::span<const std::string> names) {
  const size_t shown = std::min(names.size(), kLongestList);
  std::string list;
  for (size_t i = 0; i < shown; ++i) absl::StrAppend(&list, i > 0 ? ", " : "", Quoted(names[i]));
  if (shown < names.size()) absl::StrAppend(&list, " and ", names.size() - shown, " more");
  return list;
}

std::string Count(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace ballast::table
