#include "client/cli/output/model_summary.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

#include "base/measure_titles.h"
#include "base/text.h"
#include "client/cli/output/text.h"
#include "client/cli/output/tune_ranking.h"

namespace ballast::cli {
namespace {

using absl::StrCat;

using v1::TrainOptions;

// A wider confusion matrix is left to --json.
constexpr int kMostConfusedShown = 10;
constexpr int kModelNamesWidth = 50;

std::string DescribeKernel(const TrainOptions& options) {
  const TrainOptions::Type type = options.type();
  const TrainOptions::Kernel kernel = options.kernel();
  std::string text = SpellEnum(TrainOptions::Kernel_Name(kernel));
  const bool takes_c = type != TrainOptions::NU_SVC && type != TrainOptions::ONE_CLASS;
  if (takes_c) absl::StrAppend(&text, ", C = ", options.c());
  if (!takes_c || type == TrainOptions::NU_SVR) absl::StrAppend(&text, ", nu = ", options.nu());
  if (type == TrainOptions::EPSILON_SVR) absl::StrAppend(&text, ", epsilon = ", options.epsilon());
  if (kernel != TrainOptions::LINEAR && kernel != TrainOptions::PRECOMPUTED) {
    absl::StrAppend(&text, ", gamma = ", options.gamma());
  }
  if (kernel == TrainOptions::POLYNOMIAL) absl::StrAppend(&text, ", degree ", options.degree());
  if (kernel == TrainOptions::POLYNOMIAL || kernel == TrainOptions::SIGMOID) {
    absl::StrAppend(&text, ", coef0 = ", options.coef0());
  }
  return text;
}

std::string ShareOf(int64_t part, int64_t whole) {
  return StrCat(Share(part, whole), " (", FormatCount(part), " of ", FormatCount(whole), ")");
}

// `how` follows each figure.
void AddScores(const v1::PredictSummary& scores, const std::string& how, TextTable& facts) {
  if (scores.type() == TrainOptions::ONE_CLASS && !scores.classes().empty()) {
    facts.Add({"Outliers", ShareOf(scores.classes().rbegin()->predicted(), scores.rows()) + how});
  }
  if (scores.has_mean_squared_error()) {
    facts.Add({"Mean squared error", StrCat(scores.mean_squared_error(), how)});
  } else if (scores.labelled_rows() > 0) {
    facts.Add({scores.multi_label() ? "All labels right" : "Accuracy",
               ShareOf(scores.correct_rows(), scores.labelled_rows()) + how});
  }
  if (scores.has_squared_correlation()) {
    facts.Add({"Squared correlation", StrCat(scores.squared_correlation(), how)});
  }
}

void AddErrorScale(double scale, TextTable& facts) {
  facts.Add({"Errors", StrCat("Laplace, with scale ", scale)});
}

// `summary` is that of a training, a prediction or an evaluation.
template <typename Summary>
void AddCells(const Summary& summary, TextTable& facts) {
  const auto add = [&](const std::string& title, int64_t (v1::CellCounts::*count)() const) {
    int64_t total = 0;
    Cells columns;
    for (const v1::CellCounts& counts : summary.cells()) {
      total += (counts.*count)();
      if ((counts.*count)() > 0) columns.push_back(counts.column());
    }
    if (total > 0)
      facts.Add({title,
                 StrCat(FormatCount(total, "cell"), " in ", JoinNames(columns, kModelNamesWidth))});
  };
  add("Missing", &v1::CellCounts::missing);
  add("Rare or new categories", &v1::CellCounts::rare);
}

void AddUnlabelled(int64_t rows, TextTable& facts) {
  if (rows > 0) facts.Add({"Left out", FormatCount(rows, "row") + " with no label"});
}

void AddFoldGroups(const v1::FoldGroups& groups, TextTable& facts) {
  if (!groups.time().empty()) {
    facts.Add({"Folds in time", "by " + groups.time() + ", each validated on later rows only"});
  }
  if (!groups.date_columns().empty()) {
    const std::string& column = groups.date_columns(0);
    const bool is_word =
        std::ranges::all_of(column, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
    facts.Add({"Shuffled folds", StrCat("mix the dates in ", column,
                                        ", so later rows may score worse; to check, pass --time ",
                                        is_word ? column : Quoted(column))});
  }
  if (!groups.columns().empty()) {
    facts.Add({"Folds by",
               JoinNames({groups.columns().begin(), groups.columns().end()}, kModelNamesWidth)});
  }
  if (groups.copies() > 0) {
    facts.Add(
        {"Copies", FormatCount(groups.copies(), "row") + ", each in the fold of its original"});
  }
}

// The columns of a model's table, and what was made of them.
void AddTable(const v1::TrainSummary& summary, TextTable& facts) {
  if (!summary.label().empty()) facts.Add({"Label", summary.label()});
  AddRoles(summary.columns(), facts);
  AddUnlabelled(summary.rows_unlabelled(), facts);
  AddCells(summary, facts);
}

void AddModelSize(const v1::TrainSummary& summary, TextTable& facts) {
  facts.Add({"Model", StrCat(FormatCount(summary.support_vectors(), "support vector"), ", ",
                             FormatBytes(summary.model_bytes()))});
}

std::string ClassHeading(bool multi_label) { return multi_label ? "Label" : "Class"; }

std::string TrainedClasses(const v1::TrainSummary& summary) {
  const auto& held_out = summary.validation().classes();
  const bool validated = held_out.size() == summary.classes().size();
  Cells headings = {"Rows", "Weight", "Support vectors"};
  const bool grew = summary.rows_added() > 0;
  if (grew) headings.insert(headings.begin() + 1, "Added");
  const bool shrank = summary.rows_removed() > 0;
  if (shrank) headings.insert(headings.begin() + 1 + grew, "Removed");
  if (validated) headings.emplace_back("Recall in folds");
  int index = 0;
  return ClassTable(
      summary.classes(), headings,
      [&](const auto& one) {
        Cells row = {FormatCount(one.rows()), absl::StrFormat("%.4g", one.weight()),
                     FormatCount(one.support_vectors())};
        if (grew) row.insert(row.begin() + 1, FormatCount(one.rows_added()));
        if (shrank) row.insert(row.begin() + 1 + grew, FormatCount(one.rows_removed()));
        if (validated) row.push_back(Share(held_out[index].correct(), held_out[index].actual()));
        ++index;
        return row;
      },
      ClassHeading(summary.multi_label()));
}

void DescribeTrain(const v1::Job& job, SummaryPage& page) {
  const v1::TrainSummary& summary = job.train();
  const TrainOptions& options = job.spec().train();
  page.headline = StrCat("Trained on ", FormatCount(summary.rows(), "row"), " of ",
                         FormatCount(summary.features(), "feature"));
  if (!summary.classes().empty()) page.classes = TrainedClasses(summary);
  if (!summary.positive().empty()) page.facts.Add({"Positive class", summary.positive()});
  AddTable(summary, page.facts);
  page.facts.Add(
      {"Scaling", SpellEnum(absl::StripPrefix(v1::Scaling_Name(options.scaling()), "SCALING_"))});
  page.facts.Add({"Type", StrCat(SpellEnum(TrainOptions::Type_Name(options.type())),
                                 options.probability() ? ", with probabilities" : "")});
  page.facts.Add({"Kernel", DescribeKernel(options)});
  if (options.has_oversample()) {
    page.facts.Add(
        {"Oversampled",
         StrCat(FormatCount(summary.rows_added(), "new row"), ", by ",
                SpellEnum(v1::OversampleOptions::Method_Name(options.oversample().method())))});
  }
  if (options.undersample() != v1::UndersampleOptions::METHOD_UNSPECIFIED) {
    page.facts.Add({"Undersampled",
                    StrCat(FormatCount(summary.rows_removed(), "row"), " left out, by ",
                           SpellEnum(v1::UndersampleOptions::Method_Name(options.undersample())))});
  }
  page.facts.Add({"Objective", absl::StrFormat("%.9g, after %s%s", summary.objective(),
                                               FormatCount(summary.iterations(), "iteration"),
                                               summary.converged() ? "" : ", unconverged")});
  if (summary.has_error_scale()) AddErrorScale(summary.error_scale(), page.facts);
  AddScores(summary.validation(), StrCat(", in ", options.folds(), " folds"), page.facts);
  AddFoldGroups(summary.fold_groups(), page.facts);
  AddModelSize(summary, page.facts);
}

void DescribePredict(const v1::PredictSummary& summary, SummaryPage& page) {
  page.headline = "Predicted " + FormatCount(summary.rows(), "row");
  if (summary.bad_rows() > 0) {
    page.facts.Add(
        {"Not predicted", FormatCount(summary.bad_rows(), "more row") + ", each with its reason"});
  }
  AddScores(summary, "", page.facts);
  AddCells(summary, page.facts);
  if (summary.has_error_scale()) AddErrorScale(summary.error_scale(), page.facts);
  if (summary.classes().empty()) return;
  if (summary.labelled_rows() == 0) {
    page.classes = ClassTable(
        summary.classes(), {"Predicted"},
        [](const auto& one) { return Cells{FormatCount(one.predicted())}; },
        ClassHeading(summary.multi_label()));
    return;
  }
  page.classes = ClassTable(
      summary.classes(), {"Actual", "Predicted", "Recall", "Precision"},
      [](const auto& one) {
        return Cells{FormatCount(one.actual()), FormatCount(one.predicted()),
                     Share(one.correct(), one.actual()), Share(one.correct(), one.predicted())};
      },
      ClassHeading(summary.multi_label()));
}

std::string ConfusionTable(const v1::EvaluateSummary& summary) {
  const auto& classes = summary.classes();
  const int predicted = classes[0].predicted_as_size();
  const int shown = predicted <= kMostConfusedShown ? predicted : 0;
  auto named = classes;
  if (named.rbegin()->label().empty()) named.rbegin()->set_label("(others)");
  Cells headings = {"Rows"};
  for (int i = 0; i < shown; ++i) headings.push_back("as " + classes[i].label());
  return ClassTable(named, headings, [&](const auto& one) {
    Cells row = {FormatCount(one.rows())};
    for (int i = 0; i < shown; ++i) row.push_back(FormatCount(one.predicted_as(i)));
    return row;
  });
}

// Lists each label's measures, and then their means. `thresholds` is empty unless they were tuned.
std::string LabelTable(const v1::EvaluateSummary& summary, std::span<const double> thresholds) {
  Cells headings = {"Label", "Rows"};
  std::vector<std::string_view> names;
  for (const std::string_view name : kLabelMeasures) {
    if (!summary.metrics().contains(StrCat("micro_", name))) continue;
    names.push_back(name);
    headings.emplace_back(MeasureTitle(name));
  }
  if (!thresholds.empty()) headings.emplace_back("Threshold");
  TextTable table("l" + std::string(headings.size() - 1, 'r'));
  table.Add(headings);
  const auto with_measures = [&](Cells row, const auto& metrics, std::string_view prefix) {
    for (const std::string_view name : names) {
      const auto found = metrics.find(StrCat(prefix, name));
      row.push_back(found == metrics.end() ? "-" : absl::StrFormat("%.4f", found->second));
    }
    return row;
  };
  const int shown = std::min(summary.labels_size(), kMostClassesShown);
  for (int i = 0; i < shown; ++i) {
    const v1::EvaluateSummary::Label& label = summary.labels(i);
    Cells row = with_measures({label.label(), FormatCount(label.rows())}, label.metrics(), "");
    if (!thresholds.empty()) row.push_back(absl::StrFormat("%.4g", thresholds[i]));
    table.Add(row);
  }
  table.Add({});
  table.Add(with_measures({"Micro mean", ""}, summary.metrics(), "micro_"));
  table.Add(with_measures({"Macro mean", ""}, summary.metrics(), "macro_"));
  if (shown == summary.labels_size()) return table.Render(kIndent);
  return StrCat(table.Render(kIndent), kIndent, "These include ",
                FormatCount(summary.labels_size() - shown, "more label"), ", which --json lists\n");
}

void DescribeEvaluation(const v1::EvaluateSummary& summary, SummaryPage& page) {
  page.headline = "Evaluated " + FormatCount(summary.rows(), "row");
  if (!summary.classes().empty()) page.classes = ConfusionTable(summary);
  if (!summary.labels().empty()) page.classes = LabelTable(summary, {});
  if (!summary.positive().empty()) page.facts.Add({"Positive class", summary.positive()});
  for (const auto& [name, title] : kMeasureTitles) {
    if (name.starts_with("micro_") || name.starts_with("macro_")) continue;
    const auto found = summary.metrics().find(name);
    if (found == summary.metrics().end()) continue;
    page.facts.Add({std::string(title), page.classes.empty()
                                            ? StrCat(found->second)
                                            : absl::StrFormat("%.4f", found->second)});
  }
  AddUnlabelled(summary.rows_unlabelled(), page.facts);
  AddCells(summary, page.facts);
}

// Says what the thresholds were chosen for.
std::string DescribePurpose(const v1::TuneSummary& summary) {
  const std::string& purpose = summary.threshold_metric();
  const bool is_measure = !absl::StrContains(purpose, '=');
  std::string text = is_measure ? StrCat("the best for ", MeasureTitle(purpose)) : "for " + purpose;
  if (!summary.has_threshold()) return text;
  const auto& metrics = summary.validation().metrics();
  const auto value = [&](std::string_view name) {
    return metrics.contains(name) ? metrics.at(name) : 0;
  };
  if (is_measure) return absl::StrFormat("%s (%.3f)", text, value(purpose));
  int64_t flagged = 0;
  for (const auto& one : summary.validation().classes()) flagged += one.predicted_as(0);
  return absl::StrFormat("%s (precision %.3f, recall %.3f, %s of rows flagged)", text,
                         value("precision"), value("recall"),
                         Share(flagged, summary.validation().rows()));
}

void DescribeTune(const v1::Job& job, SummaryPage& page) {
  const v1::TuneSummary& summary = job.tune();
  const v1::TuneOptions& options = job.spec().tune();
  const v1::EvaluateSummary& validation = summary.validation();
  page.headline =
      StrCat("Compared ", FormatCount(summary.candidates_size(), "candidate"), " on ",
             FormatCount(summary.model().rows(), "row"), ", in ", options.folds(), " folds",
             options.repeats() > 1 ? StrCat(" repeated ", options.repeats(), " times") : "");
  page.classes = Ranking(summary);
  if (!validation.classes().empty()) {
    absl::StrAppend(&page.classes, "\nThe winner, on held-out rows\n\n",
                    ConfusionTable(validation));
  }
  if (!validation.labels().empty()) {
    absl::StrAppend(&page.classes, "\nThe winner, on held-out rows\n\n",
                    LabelTable(validation, summary.label_thresholds()));
    page.facts.Add({"Thresholds",
                    StrCat("each ", DescribePurpose(summary), "; they are built into the model")});
  }
  if (!validation.positive().empty()) page.facts.Add({"Positive class", validation.positive()});
  if (summary.has_threshold()) {
    page.facts.Add({"Threshold", absl::StrFormat("%.4g, %s; it is built into the model",
                                                 summary.threshold(), DescribePurpose(summary))});
  }
  AddFoldGroups(summary.fold_groups(), page.facts);
  AddTable(summary.model(), page.facts);
  AddModelSize(summary.model(), page.facts);
}

}  // namespace

void DescribeModelJob(const v1::Job& job, SummaryPage& page) {
  if (job.has_train()) DescribeTrain(job, page);
  if (job.has_predict()) DescribePredict(job.predict(), page);
  if (job.has_evaluate()) DescribeEvaluation(job.evaluate(), page);
  if (job.has_tune()) DescribeTune(job, page);
  if (job.has_scale()) page.headline = "Scaled " + FormatCount(job.scale().rows(), "row");
  if (job.has_export_()) {
    page.headline = StrCat("Exported a model of ",
                           FormatCount(job.export_().support_vectors(), "support vector"));
    page.facts.Add({"Size", FormatBytes(job.export_().model_bytes())});
  }
}

}  // namespace ballast::cli
