#include "client/cli/output/tune_ranking.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/measure_titles.h"
#include "base/number_text.h"
#include "client/cli/flags/option_fields.h"
#include "client/cli/output/summary_page.h"
#include "client/cli/output/text.h"

namespace ballast::cli {
namespace {

constexpr int kMostRanked = 10;

}  // namespace

std::string Ranking(const v1::TuneSummary& summary) {
  std::vector<std::string_view> measures = {summary.metric()};
  for (const std::string_view name : kHeadlineMeasures) {
    if (name != summary.metric() && summary.candidates(0).metrics().contains(name)) {
      measures.push_back(name);
    }
  }
  const bool raced = std::ranges::any_of(summary.candidates(), [&](const auto& candidate) {
    return candidate.rows() != summary.candidates(0).rows();
  });
  Cells headings = {"Rank", "Remedy", "C", "Gamma"};
  if (raced) headings.emplace_back("Rows");
  TextTable table(absl::StrCat("rl", std::string(headings.size() - 2 + measures.size(), 'r'), "l"));
  for (const std::string_view name : measures) headings.emplace_back(MeasureTitle(name));
  table.Add(headings);
  const auto number = [](bool has, double value) {
    if (!has) return std::string("-");
    return value > 1 ? FormatMeasure(value) : absl::StrFormat("%.4g", value);
  };
  std::set<std::string> listed;
  int rank = 0;
  int left_out = 0;
  for (const v1::TuneSummary::Candidate& candidate : summary.candidates()) {
    ++rank;
    if (!listed.insert(candidate.remedy()).second && rank > kMostRanked) {
      ++left_out;
      continue;
    }
    Cells row = {absl::StrCat(rank), candidate.remedy(), number(candidate.has_c(), candidate.c()),
                 candidate.has_gamma() ? number(true, candidate.gamma()) : "linear"};
    if (raced) row.push_back(FormatCount(candidate.rows()));
    for (const std::string_view name : measures) {
      const auto score = candidate.metrics().find(name);
      row.push_back(score == candidate.metrics().end()
                        ? "-"
                        : absl::StrCat(FormatMeasure(score->second.mean()), " ± ",
                                       FormatMeasure(score->second.sd())));
    }
    row.push_back(SpellAsFlags(candidate.fault(), v1::TuneOptions::descriptor()));
    table.Add(row);
  }
  std::string text = table.Render(kIndent);
  if (left_out > 0) {
    absl::StrAppend(&text, kIndent, "and ", FormatCount(left_out), " more, which --json lists\n");
  }
  if (summary.candidates(0).metrics().contains(kBrierScore)) {
    absl::StrAppend(&text, kIndent, kCalibratedWinnerNote, "\n");
  }
  return text;
}

}  // namespace ballast::cli
