// These are the parts that the summaries of all kinds of job share.

#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"

#include "ballast/v1/data.pb.h"
#include "ballast/v1/oversample.pb.h"
#include "client/cli/output/text.h"

namespace ballast::cli {

using Cells = std::vector<std::string>;

inline constexpr char kIndent[] = "  ";
inline constexpr int kMostClassesShown = 30;

// A headline, then a table of classes, then facts by name.
struct SummaryPage {
  std::string headline;
  std::string classes;
  TextTable facts{"ll"};
};

// Returns the name of an enum value as users write it: C_SVC is "c-svc".
std::string SpellEnum(std::string_view name);

// Returns the share as a percentage, or "-" if the whole is 0.
std::string Share(int64_t part, int64_t whole);

// `cells` gives a class's figures, one for each of `headings`.
template <typename Classes, typename CellsOf>
std::string ClassTable(const Classes& classes, Cells headings, const CellsOf& cells,
                       const std::string& kind = "Class") {
  TextTable table("l" + std::string(headings.size(), 'r'));
  headings.insert(headings.begin(), kind);
  table.Add(headings);
  const int shown = std::min(classes.size(), kMostClassesShown);
  for (int i = 0; i < shown; ++i) {
    Cells row = cells(classes[i]);
    row.insert(row.begin(), classes[i].label());
    table.Add(row);
  }
  if (shown == classes.size()) return table.Render(kIndent);
  return absl::StrCat(table.Render(kIndent), kIndent, "and ", FormatCount(classes.size() - shown),
                      " more, which --json lists\n");
}

// Returns the words that follow a label's name, to say why that column is the label.
std::string_view DescribeLabelReason(v1::OversampleSummary::LabelReason reason);

// Adds a fact for each role but the label's, which lists the columns of that role.
void AddRoles(const google::protobuf::RepeatedPtrField<v1::Column>& columns, TextTable& facts);

}  // namespace ballast::cli
