#include "client/cli/summary.h"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"

#include "base/text.h"
#include "client/cli/location.h"
#include "client/cli/text.h"

namespace ballast::cli {
namespace {

using absl::StrCat;
using Cells = std::vector<std::string>;

constexpr char kIndent[] = "  ";
constexpr int kNamesWidth = 70;
constexpr int kMostClassesShown = 30;
constexpr std::array<std::string_view, 6> kPhaseOrder = {"queue", "read",    "search",
                                                         "solve", "predict", "write"};

// A headline, then a table of classes, then facts by name.
struct Page {
  std::string headline;
  std::string classes;
  TextTable facts{"ll"};
};

std::string Lower(std::string_view name) { return absl::AsciiStrToLower(name); }

std::string Share(int64_t part, int64_t whole) {
  return whole == 0 ? "-" : FormatPercent(static_cast<double>(part) / whole);
}

// `cells` gives a class's figures, one for each of `headings`.
template <typename Classes, typename CellsOf>
std::string ClassTable(const Classes& classes, Cells headings, const CellsOf& cells) {
  TextTable table("l" + std::string(headings.size(), 'r'));
  headings.insert(headings.begin(), "Class");
  table.Add(headings);
  const int shown = std::min(classes.size(), kMostClassesShown);
  for (int i = 0; i < shown; ++i) {
    Cells row = cells(classes[i]);
    row.insert(row.begin(), classes[i].label());
    table.Add(row);
  }
  if (shown == classes.size()) return table.Render(kIndent);
  return StrCat(table.Render(kIndent), kIndent, "and ", FormatCount(classes.size() - shown),
                " more, which --json lists\n");
}

void AddRoles(const google::protobuf::RepeatedPtrField<v1::Column>& columns, TextTable& facts) {
  std::map<v1::Column::Role, Cells> names;
  for (const v1::Column& column : columns) names[column.role()].push_back(column.name());
  names.erase(v1::Column::LABEL);
  for (const auto& [role, list] : names) {
    const std::string& name = v1::Column::Role_Name(role);
    if (name.empty()) continue;
    facts.Add({name.front() + Lower(name.substr(1)), JoinNames(list, kNamesWidth)});
  }
}

std::string_view Why(v1::OversampleSummary::LabelReason reason) {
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

std::string DescribeMethod(const v1::OversampleOptions& options) {
  using Options = v1::OversampleOptions;
  std::string text = Lower(Options::Method_Name(options.method()));
  if (options.method() != Options::RANDOM) absl::StrAppend(&text, ", k = ", options.k());
  absl::StrAppend(&text, ", seed ", options.seed());
  if (options.clean() != Options::CLEAN_UNSPECIFIED) {
    absl::StrAppend(&text, ", cleaned by ", Lower(Options::Clean_Name(options.clean())));
  }
  return text;
}

void DescribeOversample(const v1::Job& job, Page& page) {
  const v1::OversampleSummary& summary = job.oversample();
  const bool cleaned = job.spec().oversample().clean() != v1::OversampleOptions::CLEAN_UNSPECIFIED;
  page.headline = StrCat("Added ", FormatCount(summary.rows_added(), "row"), " to ",
                         FormatCount(summary.rows_in()));
  if (cleaned)
    absl::StrAppend(&page.headline, " and removed ", FormatCount(summary.rows_removed()));

  Cells headings = {"Before", "Added", "After"};
  if (cleaned) headings.insert(headings.end() - 1, "Removed");
  page.classes = ClassTable(summary.classes(), headings, [&](const auto& one) {
    Cells row = {FormatCount(one.rows_in()), FormatCount(one.rows_added())};
    if (cleaned) row.push_back(FormatCount(one.rows_removed()));
    row.push_back(FormatCount(one.rows_in() + one.rows_added() - one.rows_removed()));
    return row;
  });
  page.facts.Add({"Label", StrCat(summary.label(), Why(summary.label_reason()))});
  AddRoles(summary.columns(), page.facts);
  page.facts.Add({"Method", DescribeMethod(job.spec().oversample())});
}

std::string DescribeKernel(const v1::TrainOptions& options) {
  using Options = v1::TrainOptions;
  const Options::Kernel kernel = options.kernel();
  std::string text = StrCat(Lower(Options::Kernel_Name(kernel)), ", C = ", options.c());
  if (kernel != Options::LINEAR) absl::StrAppend(&text, ", gamma = ", options.gamma());
  if (kernel == Options::POLYNOMIAL) absl::StrAppend(&text, ", degree ", options.degree());
  if (kernel == Options::POLYNOMIAL || kernel == Options::SIGMOID) {
    absl::StrAppend(&text, ", coef0 = ", options.coef0());
  }
  return text;
}

void DescribeTrain(const v1::Job& job, Page& page) {
  const v1::TrainSummary& summary = job.train();
  page.headline = StrCat("Trained on ", FormatCount(summary.rows(), "row"), " of ",
                         FormatCount(summary.features(), "feature"));
  page.classes =
      ClassTable(summary.classes(), {"Rows", "Weight", "Support vectors"}, [](const auto& one) {
        return Cells{FormatCount(one.rows()), absl::StrFormat("%.4g", one.weight()),
                     FormatCount(one.support_vectors())};
      });
  page.facts.Add({"Label", summary.label()});
  AddRoles(summary.columns(), page.facts);
  page.facts.Add({"Kernel", DescribeKernel(job.spec().train())});
  page.facts.Add({"Objective", absl::StrFormat("%.9g, after %s", summary.objective(),
                                               FormatCount(summary.iterations(), "iteration"))});
  page.facts.Add({"Model", StrCat(FormatCount(summary.support_vectors(), "support vector"), ", ",
                                  FormatBytes(summary.model_bytes()))});
}

void DescribePredict(const v1::Job& job, Page& page) {
  const v1::PredictSummary& summary = job.predict();
  page.headline = "Predicted " + FormatCount(summary.rows(), "row");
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
  page.facts.Add({"Accuracy", StrCat(Share(summary.correct_rows(), summary.labelled_rows()), " (",
                                     FormatCount(summary.correct_rows()), " of ",
                                     FormatCount(summary.labelled_rows()), ")")});
}

std::string DescribeState(const v1::Job& job) {
  std::string state = Lower(v1::Job::State_Name(job.state()));
  if (job.state() != v1::Job::RUNNING) return state;
  return StrCat(state, " (", job.phase(), " ", FormatPercent(job.progress()), ")");
}

double TotalSeconds(const v1::Job& job) {
  double total = 0;
  for (const auto& [phase, seconds] : job.phase_seconds()) total += seconds;
  return total;
}

std::string DescribeTime(const v1::Job& job) {
  std::vector<std::pair<std::string, double>> phases(job.phase_seconds().begin(),
                                                     job.phase_seconds().end());
  std::ranges::sort(phases, {}, [](const auto& phase) {
    return std::ranges::find(kPhaseOrder, phase.first) - kPhaseOrder.begin();
  });
  Cells parts;
  for (const auto& [phase, seconds] : phases) {
    parts.push_back(absl::StrFormat("%s %.3f", phase, seconds));
  }
  return StrCat(FormatSeconds(TotalSeconds(job)), " (", absl::StrJoin(parts, ", "), ")");
}

std::string InputName(const v1::Job& job) {
  const v1::Input& input = job.spec().input();
  if (!input.name().empty()) return input.name();
  return input.has_dataset_id() ? input.dataset_id() : input.uri();
}

}  // namespace

std::string Summarize(const v1::Job& job, const std::string& output) {
  Page page;
  page.headline = StrCat("Job ", job.id(), " (", job.kind(), "): ", DescribeState(job));
  if (job.has_oversample()) DescribeOversample(job, page);
  if (job.has_train()) DescribeTrain(job, page);
  if (job.has_predict()) DescribePredict(job, page);
  if (job.has_error()) page.facts.Add({"Error", job.error().message()});
  if (output.empty()) {
    page.facts.Add({"Input", InputName(job)});
  } else {
    page.facts.Add({"Output", output == kStandardStream ? "standard output" : output});
  }
  if (!job.device().empty()) page.facts.Add({"Device", job.device()});
  if (!job.phase_seconds().empty()) page.facts.Add({"Time", DescribeTime(job)});
  return StrCat(Printable(page.headline), "\n\n", page.classes, page.classes.empty() ? "" : "\n",
                page.facts.Render(kIndent));
}

std::string Tabulate(const std::vector<v1::Job>& jobs) {
  TextTable table("lllllrl");
  table.Add({"ID", "KIND", "STATE", "DEVICE", "SUBMITTED", "TIME", "INPUT"});
  for (const v1::Job& job : jobs) {
    const absl::Time submitted = absl::FromUnixSeconds(job.create_time().seconds());
    table.Add({job.id(), job.kind(), DescribeState(job), job.device().empty() ? "-" : job.device(),
               absl::FormatTime("%Y-%m-%d %H:%M:%S", submitted, absl::LocalTimeZone()),
               FormatSeconds(TotalSeconds(job)), InputName(job)});
  }
  return table.Render();
}

}  // namespace ballast::cli
