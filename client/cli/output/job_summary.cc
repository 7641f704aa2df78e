#include "client/cli/output/job_summary.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"

#include "base/text.h"
#include "client/cli/location.h"
#include "client/cli/output/explain_summary.h"
#include "client/cli/output/inspect_summary.h"
#include "client/cli/output/model_summary.h"
#include "client/cli/output/summary_page.h"
#include "client/cli/output/text.h"
#include "client/cli/output/undersample_summary.h"

namespace ballast::cli {
namespace {

using absl::StrCat;

constexpr std::array<std::string_view, 6> kPhaseOrder = {"queue", "read",    "search",
                                                         "solve", "predict", "write"};

std::string DescribeMethod(const v1::Job& job) {
  using Options = v1::OversampleOptions;
  const Options& options = job.spec().oversample();
  std::string text = SpellEnum(Options::Method_Name(options.method()));
  const bool used_neighbors =
      std::ranges::any_of(job.oversample().classes(), [](const auto& one) { return one.k() > 0; });
  if (used_neighbors) absl::StrAppend(&text, ", k = ", options.k());
  absl::StrAppend(&text, ", seed ", options.seed());
  if (options.scaling() != v1::SCALING_NONE) {
    const bool minmax = options.scaling() == v1::SCALING_MINMAX;
    absl::StrAppend(&text, minmax ? ", minmax" : ", standardised", " distances");
  }
  if (options.clean() != Options::CLEAN_UNSPECIFIED) {
    absl::StrAppend(&text, ", cleaned by ", SpellEnum(Options::Clean_Name(options.clean())));
  }
  return text;
}

// What the job found in ordinary data, and dealt with.
void AddIrregularCells(const v1::OversampleSummary& summary, TextTable& facts) {
  constexpr int kListWidth = 70;
  if (summary.rows_unlabelled() > 0) {
    facts.Add({"Unlabelled", StrCat(FormatCount(summary.rows_unlabelled(), "row"),
                                    " with no label, left unchanged")});
  }
  Cells missing;
  for (const auto& one : summary.missing_cells()) {
    missing.push_back(StrCat(one.column(), " (", FormatCount(one.cells(), "cell"), ")"));
  }
  if (!missing.empty()) facts.Add({"Missing", JoinNames(missing, kListWidth)});
  Cells codes;
  for (const auto& one : summary.codes()) {
    codes.push_back(StrCat(one.column(), " (", absl::StrJoin(one.values(), ", "), ")"));
  }
  if (!codes.empty()) facts.Add({"Codes", JoinNames(codes, kListWidth)});
}

void DescribeOversample(const v1::Job& job, SummaryPage& page) {
  const v1::OversampleSummary& summary = job.oversample();
  const bool cleaned = summary.rows_removed() > 0 ||
                       job.spec().oversample().clean() != v1::OversampleOptions::CLEAN_UNSPECIFIED;
  const bool has_ranges = !summary.classes().empty() && summary.classes(0).has_low();
  page.headline = StrCat("Added ", FormatCount(summary.rows_added(), "row"), " to ",
                         FormatCount(summary.rows_in()));
  if (cleaned)
    absl::StrAppend(&page.headline, " and removed ", FormatCount(summary.rows_removed()));

  Cells headings = {"Before", "Added", "After"};
  if (cleaned) headings.insert(headings.end() - 1, "Removed");
  if (has_ranges) headings.insert(headings.begin(), {"From", "To"});
  page.classes = ClassTable(
      summary.classes(), headings,
      [&](const auto& one) {
        Cells row = {FormatCount(one.rows_in()), FormatCount(one.rows_added())};
        if (cleaned) row.push_back(FormatCount(one.rows_removed()));
        row.push_back(FormatCount(one.rows_in() + one.rows_added() - one.rows_removed()));
        if (has_ranges) {
          row.insert(row.begin(),
                     {absl::StrFormat("%.15g", one.low()), absl::StrFormat("%.15g", one.high())});
        }
        return row;
      },
      job.spec().oversample().method() == v1::OversampleOptions::MLSMOTE ? "Label" : "Class");
  page.facts.Add({"Label", StrCat(summary.label(), DescribeLabelReason(summary.label_reason()))});
  AddRoles(summary.columns(), page.facts);
  AddIrregularCells(summary, page.facts);
  page.facts.Add({"Method", DescribeMethod(job)});
}

std::string DescribeState(const v1::Job& job) {
  std::string state = SpellEnum(v1::Job::State_Name(job.state()));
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
  SummaryPage page;
  page.headline = StrCat("Job ", job.id(), " (", job.kind(), "): ", DescribeState(job));
  if (job.has_oversample()) DescribeOversample(job, page);
  if (job.has_undersample()) DescribeUndersample(job, page);
  if (job.has_inspect()) DescribeInspect(job, page);
  if (job.has_explain()) DescribeExplain(job, page);
  DescribeModelJob(job, page);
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
  const bool has_names =
      std::ranges::any_of(jobs, [](const v1::Job& job) { return !job.caller().empty(); });
  TextTable table(has_names ? "lllllrll" : "lllllrl");
  const auto add = [&](std::vector<std::string> cells, const std::string& caller) {
    if (has_names) cells.insert(cells.end() - 1, caller);
    table.Add(cells);
  };
  add({"ID", "KIND", "STATE", "DEVICE", "SUBMITTED", "TIME", "INPUT"}, "CALLER");
  for (const v1::Job& job : jobs) {
    const absl::Time submitted = absl::FromUnixSeconds(job.create_time().seconds());
    add({job.id(), job.kind(), DescribeState(job), job.device().empty() ? "-" : job.device(),
         absl::FormatTime("%Y-%m-%d %H:%M:%S", submitted, absl::LocalTimeZone()),
         FormatSeconds(TotalSeconds(job)), InputName(job)},
        Printable(job.caller()));
  }
  return table.Render();
}

}  // namespace ballast::cli
