#include "client/cli/output/inspect_summary.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

#include "base/text.h"
#include "client/cli/output/model_description.h"

namespace ballast::cli {
namespace {

using absl::StrCat;

constexpr int kMostColumnsShown = 200;

// In the words of the flags that override it.
std::string DescribeFormat(const v1::Job& job) {
  const auto word = [](const std::string& name) {
    return absl::StrReplaceAll(SpellEnum(name.substr(name.find('_') + 1)), {{"-file", ""}});
  };
  const v1::Input& input = job.spec().input();
  std::string text = word(v1::Format_Name(job.inspect().format()));
  if (job.inspect().format() == v1::FORMAT_CSV) {
    const std::string& delimiter = input.delimiter();
    absl::StrAppend(&text, ", delimited by ",
                    delimiter == "\t"  ? "tabs"
                    : delimiter == " " ? "blanks"
                                       : Quoted(delimiter),
                    input.header() ? ", with a header" : ", with no header");
  }
  if (!input.encoding_name().empty()) absl::StrAppend(&text, ", in ", input.encoding_name());
  return text;
}

std::string ColumnTable(const v1::InspectSummary& summary) {
  TextTable table("lllr");
  table.Add({"Column", "Type", "Role", "Missing"});
  const int shown = std::min(summary.columns_size(), kMostColumnsShown);
  for (int i = 0; i < shown; ++i) {
    const v1::InspectSummary::ColumnSummary& column = summary.columns(i);
    table.Add({column.name(),
               column.size() > 0 ? StrCat("vector of ", FormatCount(column.size())) : column.type(),
               SpellEnum(v1::Column::Role_Name(column.role())), FormatCount(column.missing())});
  }
  const int more = summary.columns_size() + summary.columns_omitted() - shown;
  return StrCat(table.Render(kIndent),
                more > 0 ? StrCat(kIndent, "and ", FormatCount(more), " more; see --json\n") : "");
}

}  // namespace

void DescribeInspect(const v1::Job& job, SummaryPage& page) {
  const v1::InspectSummary& summary = job.inspect();
  if (summary.has_model()) return DescribeModelFile(summary.model(), page);
  page.headline = StrCat(FormatCount(summary.rows(), "row"), " of ",
                         FormatCount(summary.columns_size() + summary.columns_omitted(), "column"));
  page.classes = ColumnTable(summary);
  page.facts.Add({"Format", DescribeFormat(job)});
  if (!summary.label().empty()) page.facts.Add({"Label", summary.label()});
  if (summary.classes().empty()) return;
  page.classes += "\n" + ClassTable(summary.classes(), {"Rows", "Share"}, [&](const auto& one) {
                    return Cells{FormatCount(one.rows()), Share(one.rows(), summary.rows())};
                  });
  page.facts.Add({"Imbalance", absl::StrFormat("%.2f to 1", summary.imbalance_ratio())});
}

}  // namespace ballast::cli
