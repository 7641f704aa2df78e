#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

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

// The curve starts at 1% of the rows, since the lift of fewer is mostly noise.
void AddLiftChart(const model::Evaluation& evaluation, std::vector<Markup>& parts) {
  constexpr int kSteps = 100;
  Curve lift = {"Share of rows, highest scores first", "Lift"};
  double highest = 1;
  for (int step = 1; step <= kSteps; ++step) {
    const evaluate::TopRows top = evaluate::MeasureTop(evaluation.curve, 1.0 * step / kSteps);
    lift.points.push_back({top.share, top.lift});
    highest = std::max(highest, top.lift);
  }
  // The axis has four ticks, which then fall on round numbers.
  lift.height = highest <= 2 ? 2 : 4 * std::ceil(highest / 4);
  for (Point& point : lift.points) point[1] /= lift.height;
  lift.chance = {{{0, 1 / lift.height}, {1, 1 / lift.height}}};
  double flagged = 0;
  for (const std::vector<int64_t>& counts : evaluation.confusion)
    flagged += counts[*evaluation.positive];
  if (flagged > 0) {
    lift.marked = {flagged / evaluation.rows, evaluation.measures.at("lift") / lift.height};
  }
  parts.push_back(Figure("Lift", Plot(lift)));
}

Markup TopRowsTable(const model::Evaluation& evaluation) {
  std::vector<Cells> rows;
  for (const double share : evaluate::kTopShares) {
    const evaluate::TopRows top = evaluate::MeasureTop(evaluation.curve, share);
    rows.push_back({absl::StrFormat("%g%%", 100 * share), FormatMeasure(top.precision),
                    FormatMeasure(top.recall), absl::StrFormat("%.2f", top.lift)});
  }
  return Table("rrrr", {"Top", "Precision", "Recall", "Lift"}, rows);
}

Markup ReliabilityPlot(std::span<const evaluate::ReliabilityBin> bins) {
  Curve curve = {"Predicted probability", "Share that is positive", {}, {{{0, 0}, {1, 1}}}};
  for (const evaluate::ReliabilityBin& bin : bins) {
    curve.points.push_back({bin.mean_probability, bin.positive_share});
    curve.counts.push_back(bin.rows);
  }
  return Plot(curve);
}

Markup LabelTable(const model::Evaluation& evaluation, const table::Vocabulary& labels) {
  Cells headings = {"Label", "Rows"};
  std::vector<std::string_view> names;
  for (const std::string_view name : kLabelMeasures) {
    if (!evaluation.measures.contains(absl::StrCat("micro_", name))) continue;
    names.push_back(name);
    headings.emplace_back(MeasureTitle(name));
  }
  std::vector<Cells> rows;
  const auto add = [&](Cells row, const evaluate::Measures& measures, std::string_view prefix) {
    for (const std::string_view name : names) {
      const auto found = measures.find(absl::StrCat(prefix, name));
      row.push_back(found == measures.end() ? "" : FormatMeasure(found->second));
    }
    rows.push_back(std::move(row));
  };
  for (int label = 0; label < labels.size(); ++label) {
    const model::Evaluation& own = evaluation.labels[label];
    add({labels[label], FormatCount(own.confusion[0][0] + own.confusion[0][1])}, own.measures, "");
  }
  add({"Micro mean", ""}, evaluation.measures, "micro_");
  add({"Macro mean", ""}, evaluation.measures, "macro_");
  return Table("l" + std::string(headings.size() - 1, 'r'), headings, rows);
}

}  // namespace

void AddEvaluation(const model::Evaluation& evaluation, const table::Vocabulary& classes,
                   std::string_view heading, std::string_view note, Page& page) {
  std::string text(note);
  std::vector<Markup> parts = {MeasureTiles(evaluation.measures)};
  const bool multi_label = !evaluation.labels.empty();
  if (multi_label) {
    parts.push_back(LabelTable(evaluation, classes));
    absl::StrAppend(&text,
                    " The micro means and the curves count every pair of a row and a label, and "
                    "the macro means weigh each label alike.");
  } else if (evaluation.positive) {
    absl::StrAppend(&text, " The positive class is ", Quoted(classes[*evaluation.positive]), ".");
  }
  const bool has_curves = evaluation.positive &&
                          evaluation.measures.contains(multi_label ? "micro_roc_auc" : "roc_auc");
  if (has_curves) {
    absl::StrAppend(&text,
                    " The orange dot is where the model predicts, and the dashes are a guess.");
    AddCurves(evaluation, parts);
    if (!multi_label) AddLiftChart(evaluation, parts);
  }
  if (!evaluation.reliability.empty()) {
    absl::StrAppend(&text,
                    " Reliable probabilities lie on the diagonal, and a larger dot has more rows.");
    parts.push_back(Figure("Reliability", ReliabilityPlot(evaluation.reliability)));
  } else if (has_curves) {
    absl::StrAppend(&text,
                    " A model that is trained with probabilities also gets a reliability plot.");
  }
  if (has_curves && !multi_label)
    parts.push_back(Figure("The highest scores", TopRowsTable(evaluation)));
  if (!multi_label && !evaluation.confusion.empty() && classes.size() <= kMostConfused) {
    parts.push_back(Figure("Confusion matrix", ConfusionTable(evaluation.confusion, classes)));
  }
  page.Section(heading, text, parts);
}

}  // namespace ballast::report
