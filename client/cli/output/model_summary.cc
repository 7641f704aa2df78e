#include "client/cli/output/model_summary.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

#include "base/measure_titles.h"
#include "client/cli/output/text.h"
#include "client/cli/output/tune_ranking.h"

namespace ballast::cli {
namespace {

using absl::StrCat;

using Options = v1::TrainOptions;

// A wider confusion matrix is left to --json.
constexpr int kMostConfusedShown = 10;
constexpr int kNamesWidth = 50;

std::string DescribeKernel(const Options& options) {
  const Options::Type type = options.type();
  const Options::Kernel kernel = options.kernel();
  std::string text = SpellEnum(Options::Kernel_Name(kernel));
  const bool takes_c = type != Options::NU_SVC && type != Options::ONE_CLASS;
  if (takes_c) absl::StrAppend(&text, ", C = ", options.c());
  if (!takes_c || type == Options::NU_SVR) absl::StrAppend(&text, ", nu = ", options.nu());
  if (type == Options::EPSILON_SVR) absl::StrAppend(&text, ", epsilon = ", options.epsilon());
  if (kernel != Options::LINEAR && kernel != Options::PRECOMPUTED) {
    absl::StrAppend(&text, ", gamma = ", options.gamma());
  }
  if (kernel == Options::POLYNOMIAL) absl::StrAppend(&text, ", degree ", options.degree());
  if (kernel == Options::POLYNOMIAL || kernel == Options::SIGMOID) {
    absl::StrAppend(&text, ", coef0 = ", options.coef0());
  }
  return text;
}

std::string ShareOf(int64_t part, int64_t whole) {
  return StrCat(Share(part, whole), " (", FormatCount(part), " of ", FormatCount(whole), ")");
}

// `how` follows each figure.
void AddScores(const v1::PredictSummary& scores, const std::string& how, TextTable& facts) {
  if (scores.type() == Options::ONE_CLASS && !scores.classes().empty()) {
    facts.Add({"Outliers", ShareOf(scores.classes().rbegin()->predicted(), scores.rows()) + how});
  }
  if (scores.has_mean_squared_error()) {
    facts.Add({"Mean squared error", StrCat(scores.mean_squared_error(), how)});
  } else if (scores.labelled_rows() > 0) {
    facts.Add({"Accuracy", ShareOf(scores.correct_rows(), scores.labelled_rows()) + how});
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
      facts.Add(
          {title, StrCat(FormatCount(total, "cell"), " in ", JoinNames(columns, kNamesWidth))});
  };
  add("Missing", &v1::CellCounts::missing);
  add("Rare or new categories", &v1::CellCounts::rare);
}

void AddUnlabelled(int64_t rows, TextTable& facts) {
  if (rows > 0) facts.Add({"Left out", FormatCount(rows, "row") + " with no label"});
}

void AddFoldGroups(const v1::FoldGroups& groups, TextTable& facts) {
  if (!groups.columns().empty()) {
    facts.Add(
        {"Folds by", JoinNames({groups.columns().begin(), groups.columns().end()}, kNamesWidth)});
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

std::string TrainedClasses(const v1::TrainSummary& summary) {
  const auto& held_out = summary.validation().classes();
  const bool validated = held_out.size() == summary.classes().size();
  Cells headings = {"Rows", "Weight", "Support vectors"};
  const bool grew = summary.rows_added() > 0;
  if (grew) headings.insert(headings.begin() + 1, "Added");
  if (validated) headings.emplace_back("Recall in folds");
  int index = 0;
  return ClassTable(summary.classes(), headings, [&](const auto& one) {
    Cells row = {FormatCount(one.rows()), absl::StrFormat("%.4g", one.weight()),
                 FormatCount(one.support_vectors())};
    if (grew) row.insert(row.begin() + 1, FormatCount(one.rows_added()));
    if (validated) row.push_back(Share(held_out[index++].correct(), one.rows()));
    return row;
  });
}

void DescribeTrain(const v1::Job& job, SummaryPage& page) {
  const v1::TrainSummary& summary = job.train();
  const Options& options = job.spec().train();
  page.headline = StrCat("Trained on ", FormatCount(summary.rows(), "row"), " of ",
                         FormatCount(summary.features(), "feature"));
  if (!summary.classes().empty()) page.classes = TrainedClasses(summary);
  if (!summary.positive().empty()) page.facts.Add({"Positive class", summary.positive()});
  AddTable(summary, page.facts);
  page.facts.Add(
      {"Scaling", SpellEnum(absl::StripPrefix(v1::Scaling_Name(options.scaling()), "SCALING_"))});
  page.facts.Add({"Type", StrCat(SpellEnum(Options::Type_Name(options.type())),
                                 options.probability() ? ", with probabilities" : "")});
  page.facts.Add({"Kernel", DescribeKernel(options)});
  if (options.has_oversample()) {
    page.facts.Add(
        {"Oversampled",
         StrCat(FormatCount(summary.rows_added(), "new row"), ", by ",
                SpellEnum(v1::OversampleOptions::Method_Name(options.oversample().method())))});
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
  AddScores(summary, "", page.facts);
  AddCells(summary, page.facts);
  if (summary.has_error_scale()) AddErrorScale(summary.error_scale(), page.facts);
  if (summary.classes().empty()) return;
  if (summary.labelled_rows() == 0) {
    page.classes = ClassTable(summary.classes(), {"Predicted"},
                              [](const auto& one) { return Cells{FormatCount(one.predicted())}; });
    return;
  }
  page.classes = ClassTable(
      summary.classes(), {"Actual", "Predicted", "Recall", "Precision"}, [](const auto& one) {
        return Cells{FormatCount(one.actual()), FormatCount(one.predicted()),
                     Share(one.correct(), one.actual()), Share(one.correct(), one.predicted())};
      });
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

void DescribeEvaluation(const v1::EvaluateSummary& summary, SummaryPage& page) {
  page.headline = "Evaluated " + FormatCount(summary.rows(), "row");
  if (!summary.classes().empty()) page.classes = ConfusionTable(summary);
  if (!summary.positive().empty()) page.facts.Add({"Positive class", summary.positive()});
  for (const auto& [name, title] : kMeasureTitles) {
    const auto found = summary.metrics().find(name);
    if (found == summary.metrics().end()) continue;
    page.facts.Add({std::string(title), summary.classes().empty()
                                            ? StrCat(found->second)
                                            : absl::StrFormat("%.4f", found->second)});
  }
  AddUnlabelled(summary.rows_unlabelled(), page.facts);
  AddCells(summary, page.facts);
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
  if (!validation.positive().empty()) page.facts.Add({"Positive class", validation.positive()});
  if (summary.has_threshold()) {
    page.facts.Add(
        {"Threshold", absl::StrFormat("%.4g, the best for %s (%.3f); it is built into the model",
                                      summary.threshold(), MeasureTitle(summary.threshold_metric()),
                                      validation.metrics().contains(summary.threshold_metric())
                                          ? validation.metrics().at(summary.threshold_metric())
                                          : 0)});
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
