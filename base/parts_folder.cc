#include "base/parts_folder.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

#include "base/text.h"

namespace ballast {
namespace {

constexpr std::string_view kPartPrefix = "part-";
constexpr std::string_view kPartSuffix = ".parquet";

bool IsPartition(std::string_view name) {
  return absl::StrContains(name, '=') && !absl::StrContains(name, '\0');
}

}  // namespace

std::string PartPath(std::string_view partition, int64_t number) {
  return absl::StrCat(partition, kPartPrefix, absl::Dec(number, absl::kZeroPad5), kPartSuffix);
}

bool IsPartPath(std::string_view path) {
  std::vector<std::string_view> names = absl::StrSplit(path, '/');
  std::string_view number = names.back();
  names.pop_back();
  return absl::ConsumePrefix(&number, kPartPrefix) && absl::ConsumeSuffix(&number, kPartSuffix) &&
         !number.empty() && std::ranges::all_of(number, absl::ascii_isdigit) &&
         std::ranges::all_of(names, IsPartition);
}

absl::Status HoldsOtherDataError(std::string_view folder, std::string_view file) {
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot write ", folder, ": it holds ", Quoted(file),
      ", and only a folder that Ballast wrote is replaced; remove it first, or give the output a "
      "new name"));
}

}  // namespace ballast
