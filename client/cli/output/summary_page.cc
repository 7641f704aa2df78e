#include "client/cli/output/summary_page.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace ballast::cli {
namespace {

constexpr int kNamesWidth = 70;

}  // namespace

std::string SpellEnum(std::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", "-"}});
}

std::string Share(int64_t part, int64_t whole) {
  return whole == 0 ? "-" : FormatPercent(static_cast<double>(part) / whole);
}

std::string_view DescribeLabelReason(v1::OversampleSummary::LabelReason reason) {
  switch (reason) {
    case v1::OversampleSummary::REQUESTED:
      return " (as asked)";
    case v1::OversampleSummary::FORMAT:
      return " (the format's own)";
    case v1::OversampleSummary::NAME:
      return " (by its name; --label picks another)";
    case v1::OversampleSummary::LAST:
      return " (the last column; --label picks another)";
    default:
      return "";
  }
}

void AddRoles(const google::protobuf::RepeatedPtrField<v1::Column>& columns, TextTable& facts) {
  std::map<v1::Column::Role, Cells> names;
  for (const v1::Column& column : columns) names[column.role()].push_back(column.name());
  names.erase(v1::Column::LABEL);
  for (const auto& [role, list] : names) {
    const std::string& name = v1::Column::Role_Name(role);
    if (name.empty()) continue;
    facts.Add({name.front() + absl::AsciiStrToLower(name.substr(1)), JoinNames(list, kNamesWidth)});
  }
}

}  // namespace ballast::cli
