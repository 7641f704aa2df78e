#include "client/cli/output/explain_summary.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/importance_text.h"

namespace ballast::cli {
namespace {

using absl::StrCat;

constexpr int kMostColumnsRanked = 30;

std::string ImportanceTable(const v1::ExplainSummary& summary) {
  double importance = 0;
  double contribution = 0;
  for (const auto& column : summary.columns()) {
    importance = std::max(importance, std::abs(column.importance()));
    contribution = std::max(contribution, column.mean_contribution());
  }
  const auto fixed = [](double value, double largest) {
    return FixedFigure(value, DecimalsFor(largest));
  };
  TextTable table("lrrr");
  const auto add = [&](Cells cells) {
    if (summary.rows_explained() == 0) cells.pop_back();
    table.Add(cells);
  };
  add({"Column", "Importance", "Spread", "Mean |contribution|"});
  const int shown = std::min(summary.columns_size(), kMostColumnsRanked);
  for (int i = 0; i < shown; ++i) {
    const v1::ExplainSummary::ColumnImportance& column = summary.columns(i);
    add({column.name(), fixed(column.importance(), importance),
         fixed(column.importance_sd(), importance),
         fixed(column.mean_contribution(), contribution)});
  }
  const int more = summary.columns_size() + summary.columns_omitted() - shown;
  return StrCat(table.Render(kIndent),
                more > 0 ? StrCat(kIndent, "and ", FormatCount(more), " more; see --json\n") : "");
}

std::string DescribeScore(const v1::ExplainSummary& summary) {
  if (!summary.has_mean_score()) return "That of each row's predicted class (--target picks one)";
  return StrCat(summary.target().empty() ? "The estimate" : StrCat("Higher for ", summary.target()),
                ", with a mean of ", FormatMeasure(summary.mean_score()));
}

}  // namespace

void DescribeExplain(const v1::Job& job, SummaryPage& page) {
  const v1::ExplainSummary& summary = job.explain();
  const v1::ExplainOptions& options = job.spec().explain();
  page.headline =
      StrCat("Ranked ", FormatCount(summary.columns_size() + summary.columns_omitted(), "column"));
  if (!options.contributions()) {
    absl::StrAppend(&page.headline, " on ", FormatCount(summary.rows(), "row"));
  } else if (summary.rows_explained() < summary.rows() && options.has_top()) {
    absl::StrAppend(&page.headline, ", and explained the top ",
                    FormatCount(summary.rows_explained()), " of ",
                    FormatCount(summary.rows(), "row"));
  } else {
    absl::StrAppend(&page.headline, ", and explained ",
                    FormatCount(summary.rows_explained(), "row"));
  }
  page.classes = ImportanceTable(summary);
  page.facts.Add(
      {"Importance",
       StrCat(ImportanceTitle(summary.metric()),
              summary.has_baseline() ? StrCat(" from ", FormatMeasure(summary.baseline())) : "",
              ", over ", options.repeats(), " shuffles of ",
              FormatCount(summary.rows_measured(), "row"),
              summary.has_baseline() ? "" : ", using no label")});
  page.facts.Add({"Score", DescribeScore(summary)});
  if (summary.rows_explained() == 0) return;
  if (summary.permutations() == 0) {
    page.facts.Add({"Contributions", "Exact, since the model is linear"});
    return;
  }
  const bool is_from_sample = options.sample_rows() < summary.rows() - summary.bad_rows();
  page.facts.Add(
      {"Contributions",
       absl::StrFormat("From %s permutations: typically %.3g, with a standard error of %.2g%s",
                       FormatCount(summary.permutations()), summary.typical_contribution(),
                       summary.standard_error(), is_from_sample ? kBesideSampleError : "")});
}

}  // namespace ballast::cli
