#include "core/report/explanation_report.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/importance_text.h"
#include "base/number_text.h"
#include "core/explain/cell_texts.h"
#include "core/report/explanation_charts.h"
#include "core/report/html.h"
#include "core/table/numbers.h"

namespace ballast::report {
namespace {

using explain::Example;
using explain::Explanation;

constexpr size_t kMostImportances = 25;
constexpr size_t kMostSwarms = 12;
constexpr size_t kMostCategoryCharts = 6;
constexpr size_t kMostBarsOfRow = 8;
constexpr size_t kMostCategoryBars = 10;

// Returns the indices of up to `most` of the values, the largest in size first.
std::vector<int32_t> LargestFirst(std::span<const double> values, size_t most) {
  std::vector<int32_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int32_t i) { return -std::abs(values[i]); });
  order.resize(std::min(order.size(), most));
  return order;
}

// Draws charts of contributions on one axis.
std::vector<Markup> SideBySide(
    const std::vector<std::pair<std::string, std::vector<SignedBar>>>& charts,
    std::string_view axis) {
  BarStyle style = {.axis = axis};
  for (const auto& [caption, bars] : charts) {
    for (const SignedBar& bar : bars) {
      style.least = std::min(style.least, bar.value);
      style.greatest = std::max(style.greatest, bar.value);
    }
  }
  std::vector<Markup> figures;
  figures.reserve(charts.size());
  for (const auto& [caption, bars] : charts)
    figures.push_back(Figure(caption, SignedBars(bars, style)));
  return figures;
}

void AddImportances(const Explanation& explanation, Page& page) {
  const explain::Importances& found = explanation.importances;
  std::vector<SignedBar> bars;
  for (const int32_t column : explanation.ranking) {
    if (bars.size() == kMostImportances) break;
    bars.push_back(
        {explanation.columns[column].name, found.means[column], found.deviations[column]});
  }
  const std::string title = ImportanceTitle(found.metric);
  std::string note = absl::StrCat(
      title, found.baseline ? absl::StrCat(", from ", FormatMeasure(*found.baseline), ",") : "",
      " when one column is shuffled among ", FormatCount(found.rows),
      " rows. The thin line is the standard deviation over the shuffles.");
  if (bars.size() < explanation.columns.size()) {
    absl::StrAppend(&note, " These are the first ", bars.size(), " of ",
                    FormatCount(explanation.columns.size()), " columns.");
  }
  page.Section("Importance", note, {SignedBars(bars, {.axis = title, .signed_colours = false})});
}

// A number's shade is its rank among the column's distinct numbers.
Swarm SwarmOf(const Explanation& explanation, int32_t column) {
  const auto number_of = [&](const Example& example) -> std::optional<double> {
    const std::optional<std::string>& cell = example.cells[column];
    if (!cell || explanation.columns[column].is_categorical) return std::nullopt;
    const std::optional<double> number = table::ParseNumber(*cell);
    return number && std::isfinite(*number) ? number : std::nullopt;
  };
  std::map<double, double> shades;
  for (const Example& example : explanation.examples) {
    if (const auto number = number_of(example)) shades[*number] = 0;
  }
  double rank = 0;
  for (auto& [number, shade] : shades)
    shade = shades.size() > 1 ? rank++ / (shades.size() - 1) : 0.5;
  Swarm swarm = {.name = explanation.columns[column].name};
  for (const Example& example : explanation.examples) {
    const std::optional<double> number = number_of(example);
    swarm.dots.push_back(
        {example.contributions[column], number ? std::optional(shades[*number]) : std::nullopt});
  }
  return swarm;
}

void AddSwarms(const Explanation& explanation, Page& page) {
  const explain::ContributionSummary& summary = *explanation.contributions;
  std::vector<Swarm> swarms;
  for (const int32_t column : LargestFirst(summary.sizes, kMostSwarms)) {
    swarms.push_back(SwarmOf(explanation, column));
  }
  const std::string accuracy =
      summary.permutations == 0
          ? "They are exact."
          : absl::StrFormat(
                "They are sampled from %s orders of the columns, with a typical "
                "standard error of %.2g%s.",
                FormatCount(summary.permutations), summary.typical_error,
                summary.is_from_sample ? kBesideSampleError : "");
  page.Section(
      "Contributions",
      absl::StrCat("Each dot is one of ", FormatCount(explanation.examples.size()),
                   " explained rows",
                   summary.is_top ? absl::StrCat(", from only the ", FormatCount(summary.rows),
                                                 " with the highest scores")
                                  : "",
                   ". A row's contributions are Shapley values, which add up "
                   "to its score less the mean score. ",
                   accuracy),
      {Swarms(swarms, "Contribution to the score")});
}

// Returns the mean contribution of each of the column's commonest values.
std::vector<SignedBar> CategoryBars(const Explanation& explanation, int32_t column) {
  std::map<std::string, std::vector<double>> by_value;
  for (const Example& example : explanation.examples) {
    by_value[example.cells[column].value_or("(missing)")].push_back(example.contributions[column]);
  }
  std::vector<SignedBar> all;
  std::vector<double> counts;
  for (const auto& [value, amounts] : by_value) {
    all.push_back({absl::StrCat(value, " (", amounts.size(), ")"),
                   std::accumulate(amounts.begin(), amounts.end(), 0.0) / amounts.size()});
    counts.push_back(amounts.size());
  }
  std::vector<SignedBar> bars;
  for (const int32_t i : LargestFirst(counts, kMostCategoryBars)) bars.push_back(all[i]);
  std::ranges::stable_sort(bars, std::ranges::greater(), &SignedBar::value);
  return bars;
}

void AddCategories(const Explanation& explanation, Page& page) {
  std::vector<std::pair<std::string, std::vector<SignedBar>>> charts;
  for (const int32_t column : LargestFirst(explanation.contributions->sizes, kMostSwarms)) {
    if (!explanation.columns[column].is_categorical || charts.size() == kMostCategoryCharts)
      continue;
    charts.emplace_back(explanation.columns[column].name, CategoryBars(explanation, column));
  }
  if (charts.empty()) return;
  page.Section("Categories",
               "The mean contribution of the commonest values, with their number among those rows.",
               SideBySide(charts, "Mean contribution"));
}

std::vector<SignedBar> RowBars(const Explanation& explanation, const Example& example) {
  std::vector<SignedBar> bars;
  double rest = example.score - example.mean_score;
  // A single remaining column is named, since it takes a line anyway.
  const size_t most = kMostBarsOfRow + (explanation.columns.size() == kMostBarsOfRow + 1 ? 1 : 0);
  for (const int32_t column : LargestFirst(example.contributions, most)) {
    bars.push_back({explain::DescribeCell(explanation.columns[column].name, example.cells[column]),
                    example.contributions[column]});
    rest -= example.contributions[column];
  }
  std::ranges::stable_sort(bars, std::ranges::greater(), &SignedBar::value);
  if (const size_t others = explanation.columns.size() - bars.size(); others > 0) {
    bars.push_back({absl::StrCat("the other ", FormatCount(others)), rest});
  }
  return bars;
}

void AddHighestRows(const Explanation& explanation, Page& page) {
  std::vector<std::pair<std::string, std::vector<SignedBar>>> charts;
  for (const Example& example : explanation.examples) {
    if (std::ssize(charts) == explain::kHighestExamples) break;
    charts.emplace_back(
        absl::StrCat("Row ", FormatCount(example.row + 1), example.name.empty() ? "" : ", ",
                     example.name, ": score ", FormatMeasure(example.score),
                     example.target.empty() ? "" : " for ", example.target),
        RowBars(explanation, example));
  }
  page.Section("The highest scores", "What moves each of these rows away from the mean score.",
               SideBySide(charts, "Contribution"));
}

std::string DescribeScore(const Explanation& explanation) {
  if (!explanation.mean_score) return "The score is that of each row's predicted class.";
  return absl::StrCat(explanation.target.empty()
                          ? "The score is the estimate"
                          : absl::StrCat("A higher score favours '", explanation.target, "'"),
                      ", and the mean score is ", FormatMeasure(*explanation.mean_score), ".");
}

}  // namespace

std::string OnExplanation(const std::string& name, const Explanation& explanation,
                          Runtime& runtime) {
  Page page("Explanation on " + name,
            absl::StrCat(FormatCount(explanation.rows), " rows. ", DescribeScore(explanation)),
            runtime.warnings());
  AddImportances(explanation, page);
  AddSwarms(explanation, page);
  AddCategories(explanation, page);
  AddHighestRows(explanation, page);
  return std::move(page).Finish();
}

}  // namespace ballast::report
