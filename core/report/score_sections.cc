#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/measure_titles.h"
#include "base/number_text.h"
#include "base/text.h"
#include "core/report/charts.h"
#include "core/report/sections.h"

namespace ballast::report {
namespace {

constexpr int kMostConfused = 12;
constexpr int kCurvePoints = 800;

Markup MeasureTiles(const evaluate::Measures& measures) {
  std::vector<std::pair<std::string, std::string>> figures;
  for (const auto& [name, title] : kMeasureTitles) {
    const auto found = measures.find(std::string(name));
    if (found != measures.end()) figures.emplace_back(title, FormatMeasure(found->second));
  }
  return Tiles(figures);
}

Markup ConfusionTable(const evaluate::Confusion& confusion, const table::Vocabulary& classes) {
  Cells headings = {"Actual"};
  for (const std::string& label : classes.values()) headings.push_back("as " + label);
  std::vector<Cells> rows;
  for (int actual = 0; actual < std::ssize(confusion); ++actual) {
    const std::vector<int64_t>& counts = confusion[actual];
    const bool known = actual < classes.size();
    if (!known && std::reduce(counts.begin(), counts.end()) == 0) break;
    Cells& row = rows.emplace_back(Cells{known ? classes[actual] : "(others)"});
    for (int c = 0; c < classes.size(); ++c) row.push_back(FormatCount(counts[c]));
  }
  return Table(std::string(1, 'l') + std::string(classes.size(), 'r'), headings, rows);
}

void AddCurves(const model::Evaluation& evaluation, std::vector<Markup>& parts) {
  const double positives = evaluation.curve.back().true_positives;
  const double negatives = evaluation.curve.back().false_positives;
  const double share = positives / (positives + negatives);
  const auto on_roc = [&](double hits, double alarms) {
    return Point{alarms / negatives, hits / positives};
  };
  const auto on_precision = [&](double hits, double alarms) {
    return Point{hits / positives, hits > 0 ? hits / (hits + alarms) : 0};
  };
  const int32_t positive = *evaluation.positive;
  const double hits = evaluation.confusion[positive][positive];
  double alarms = -hits;
  for (const std::vector<int64_t>& counts : evaluation.confusion) alarms += counts[positive];
  Curve roc = {"False positive rate", "Recall", {{0, 0}}, {{{0, 0}, {1, 1}}}, on_roc(hits, alarms)};
  Curve precision = {
      "Recall", "Precision", {}, {{{0, share}, {1, share}}}, on_precision(hits, alarms)};
  for (const evaluate::CurvePoint& point : evaluate::ThinCurve(evaluation.curve, kCurvePoints)) {
    roc.points.push_back(on_roc(point.true_positives, point.false_positives));
    const Point next = on_precision(point.true_positives, point.false_positives);
    // In steps, as average precision counts it.
    precision.points.push_back(
        {precision.points.empty() ? 0 : precision.points.back()[0], next[1]});
    precision.points.push_back(next);
  }
  parts.push_back(Figure("ROC curve", Plot(roc)));
  parts.push_back(Figure("Precision and recall", Plot(precision)));
}

}  // namespace

void AddEvaluation(const model::Evaluation& evaluation, const table::Vocabulary& classes,
                   std::string_view heading, std::string_view note, Page& page) {
  std::string text(note);
  std::vector<Markup> parts = {MeasureTiles(evaluation.measures)};
  if (evaluation.positive) {
    absl::StrAppend(&text, " The positive class is ", Quoted(classes[*evaluation.positive]), ".");
  }
  if (evaluation.positive && evaluation.measures.contains("roc_auc")) {
    absl::StrAppend(&text, " The dot is where the model predicts, and the dashes are a guess.");
    AddCurves(evaluation, parts);
  }
  if (!evaluation.confusion.empty() && classes.size() <= kMostConfused) {
    parts.push_back(Figure("Confusion matrix", ConfusionTable(evaluation.confusion, classes)));
  }
  page.Section(heading, text, parts);
}

}  // namespace ballast::report
