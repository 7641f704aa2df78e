#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/measure_titles.h"
#include "base/number_text.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/train/oversampling.h"
#include "core/model/train/training_data.h"
#include "core/model/validation/fold.h"
#include "core/report/charts.h"
#include "core/report/report.h"
#include "core/report/sections.h"
#include "core/runtime/step_runtime.h"

namespace ballast::report {
namespace {

using tune::CandidateResult;

// Beyond these, only each remedy's best is listed.
constexpr size_t kMostRanked = 5;

std::string FormatNumber(const std::optional<double>& value) {
  if (!value) return "any";
  return *value > 1 ? FormatMeasure(*value) : absl::StrFormat("%.4g", *value);
}

std::string FormatGamma(const std::optional<double>& gamma) {
  return gamma ? FormatNumber(gamma) : "linear";
}

const tune::Score* ScoreOf(const CandidateResult& entry, std::string_view measure) {
  const auto found = entry.scores.find(std::string(measure));
  return found == entry.scores.end() ? nullptr : &found->second;
}

Markup Ranking(const tune::Result& result) {
  const std::string key = result.metric.key();
  std::vector<std::string_view> measures = {key};
  std::ranges::copy_if(kHeadlineMeasures, std::back_inserter(measures), [&](std::string_view name) {
    return name != key && ScoreOf(result.ranking.front(), name) != nullptr;
  });
  Cells headings = {"Rank", "Remedy", "C", "Gamma", "Rows"};
  for (const std::string_view name : measures) headings.emplace_back(MeasureTitle(name));
  headings.emplace_back();
  std::vector<Cells> rows;
  std::set<std::string> listed;
  for (size_t rank = 0; rank < result.ranking.size(); ++rank) {
    const CandidateResult& entry = result.ranking[rank];
    const tune::Candidate& candidate = entry.candidate;
    if (!listed.insert(candidate.remedy.name()).second && rank >= kMostRanked) continue;
    Cells& row = rows.emplace_back(Cells{absl::StrCat(rank + 1), candidate.remedy.name(),
                                         FormatNumber(candidate.c), FormatGamma(candidate.gamma),
                                         FormatCount(entry.rows)});
    for (const std::string_view name : measures) {
      const tune::Score* score = ScoreOf(entry, name);
      row.push_back(
          score == nullptr ? "" : FormatMeasure(score->mean) + " ± " + FormatMeasure(score->sd));
    }
    row.push_back(entry.fault);
  }
  return Table(absl::StrCat("rl", std::string(3 + measures.size(), 'r'), "l"), headings, rows);
}

// One for each remedy, on one scale of colour: from the lower quartile to the winner.
std::vector<Markup> HeatMaps(const tune::Result& result) {
  std::set<std::optional<double>> costs;
  std::set<std::optional<double>> gammas;
  std::vector<const CandidateResult*> shown;
  std::vector<double> means;
  for (const CandidateResult& entry : result.ranking) {
    if (entry.rows != result.ranking.front().rows) continue;
    shown.push_back(&entry);
    costs.insert(entry.candidate.c);
    gammas.insert(entry.candidate.gamma);
    if (const tune::Score* score = ScoreOf(entry, result.metric.key()))
      means.push_back(score->mean);
  }
  HeatMap map = {
      .corner = "Gamma ↓  C →", .palest = means[means.size() * 3 / 4], .darkest = means[0]};
  std::ranges::transform(costs, std::back_inserter(map.columns), FormatNumber);
  std::ranges::transform(gammas, std::back_inserter(map.rows), FormatGamma);
  std::vector<Markup> maps;
  for (const tune::Remedy& remedy : result.remedies) {
    map.cells.assign(costs.size() * gammas.size(), {.tried = false});
    for (const CandidateResult* entry : shown) {
      if (entry->candidate.remedy != remedy) continue;
      const int64_t row = std::distance(gammas.begin(), gammas.find(entry->candidate.gamma));
      const int64_t column = std::distance(costs.begin(), costs.find(entry->candidate.c));
      const tune::Score* score = ScoreOf(*entry, result.metric.key());
      map.cells[row * costs.size() + column] = {
          score == nullptr ? std::nullopt : std::optional(score->mean), !entry->fault.empty(),
          entry == shown.front()};
    }
    if (std::ranges::none_of(map.cells, &HeatMap::Cell::tried)) continue;
    maps.push_back(Figure(remedy.name(), Draw(map)));
  }
  return maps;
}

std::string DescribeValidation(const tune::Result& result) {
  std::string text =
      "All the folds together, with each row scored by the machine that did not see it.";
  const model::FoldGroups& folds = result.fold_groups;
  if (!folds.time.empty()) {
    absl::StrAppend(&text, " Each machine saw only rows that are earlier by ", Quoted(folds.time),
                    ".");
  } else if (!folds.date_columns.empty()) {
    absl::StrAppend(&text, " The folds mix the dates in ", Quoted(folds.date_columns.front()),
                    ", so later rows may score worse.");
  }
  const std::string& purpose = result.threshold_purpose;
  if (purpose.empty()) return text;
  return absl::StrCat(text,
                      result.threshold ? absl::StrFormat(" The threshold, %.4g,", *result.threshold)
                                       : " Each label's threshold",
                      absl::StrContains(purpose, '=') ? " was chosen for " : " is the best for ",
                      MeasureTitle(purpose), " on these rows.");
}

absl::Status CompareRows(const io::Source& source, const model::TrainOptions& options,
                         std::string_view heading, Runtime& runtime, Page& page) {
  StepRuntime quiet(runtime, {.warn = [](const std::string& /*message*/) {}});
  ASSIGN_OR_RETURN(const model::TrainingData data,
                   ReadTrainingData(source, options.task, options.columns, quiet));
  ASSIGN_OR_RETURN(const auto rows, SourceOf(data.examples, runtime.pool()));
  ASSIGN_OR_RETURN(
      const auto plan,
      resample::MakePlan(rows,
                         OversampleOptionsFor(data.examples, data.columns,
                                              *options.balance.oversampling, options.machine.seed),
                         quiet));
  return AddComparison(*rows, *plan, heading, quiet, page);
}

absl::Status AddNewRows(const io::Source& source, const tune::Options& options,
                        const tune::Result& result, Runtime& runtime, Page& page) {
  const auto best = std::ranges::find_if(result.ranking, [](const CandidateResult& entry) {
    const tune::Remedy& remedy = entry.candidate.remedy;
    return remedy.method && !remedy.undersampler && entry.fault.empty();
  });
  if (best == result.ranking.end()) return absl::OkStatus();
  const std::string heading = absl::StrCat("Real and new rows, by ", best->candidate.remedy.name());
  absl::Status status =
      CompareRows(source, TrainOptionsOf(options.train, best->candidate), heading, runtime, page);
  // Want of this section is no reason to lose the search.
  if (!model::IsCausedByRows(status) && !absl::IsResourceExhausted(status)) return status;
  page.Section(heading, absl::StrCat("They cannot be compared: ", status.message()), {});
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> OnTuning(const std::string& name, const io::Source& source,
                                     const tune::Options& options, const tune::Result& result,
                                     Runtime& runtime) {
  const std::string metric = result.metric.key();
  Page page(
      "Tuning on " + name,
      absl::StrCat("The best of ", result.ranking.size(), " on ", FormatCount(result.trained.rows),
                   " rows is ", tune::Describe(result.ranking.front().candidate)),
      runtime.warnings());
  std::string note = absl::StrCat("The mean and standard deviation over ",
                                  result.ranking.front().scores.at(metric).folds,
                                  " folds, for the best few and for each remedy's best.");
  if (result.validation.positive)
    note += " Predictions here are at a threshold of 0, unless tuned.";
  if (ScoreOf(result.ranking.front(), kBrierScore)) {
    absl::StrAppend(&note, " ", kCalibratedWinnerNote);
  }
  page.Section("Ranking", note, {Ranking(result)});
  const bool raced = std::ranges::min(result.ranking, {}, &CandidateResult::rows).rows <
                     result.ranking.front().rows;
  const bool faulty = !result.ranking.back().fault.empty();
  page.Section(
      absl::StrCat(MeasureTitle(metric), " by C and gamma"),
      absl::StrCat("Darker is better.", faulty ? " A star marks a fault in some fold." : "",
                   raced ? " Only the candidates that were scored on all the rows are shown." : ""),
      HeatMaps(result));
  AddEvaluation(result.validation, result.trained.model.classes, "The winner on held-out rows",
                DescribeValidation(result), page);
  std::vector<ClassCount> counts;
  counts.reserve(result.trained.classes.size());
  for (const model::TrainedClass& each : result.trained.classes) {
    counts.push_back({each.name, each.rows, each.rows_added, each.rows_removed});
  }
  if (!counts.empty()) {
    const bool multi_label = result.trained.model.multi_label();
    page.Section(multi_label ? "Labels" : "Classes", "",
                 {ClassBars(counts, multi_label ? "Label" : "Class")});
  }
  RETURN_IF_ERROR(AddNewRows(source, options, result, runtime, page));
  return std::move(page).Finish();
}

}  // namespace ballast::report
