#include "server/rpc/planner.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/class_counts.h"
#include "core/resample/generate/sampling_table.h"
#include "core/resample/partial_input.h"
#include "core/resample/share.h"
#include "server/convert/options.h"
#include "server/rpc/result_ranges.h"

namespace ballast::server {
namespace {

using Column = v1::PlanOversamplingRequest::Column;
using Columns = std::vector<const Column*>;
using Jobs = std::vector<v1::PlanStep::Job>;
using Roles = std::map<std::string, v1::Column::Role>;

constexpr std::string_view kUsualFeatures = "features";
// Each job of a step repeats much of the request.
constexpr int64_t kMaxStepBytes = 256 * kMiB;
// Each shard's seed is this far from the last, so that shards make other random choices.
constexpr uint64_t kSeedStride = uint64_t{1} << 48;

Roles RolesOf(const v1::OversampleSummary& summary) {
  Roles roles;
  for (const v1::Column& column : summary.columns()) roles[column.name()] = column.role();
  return roles;
}

bool HasNumericFeature(const Roles& roles) {
  return std::ranges::any_of(roles,
                             [](const auto& entry) { return entry.second == v1::Column::NUMERIC; });
}

void StateRoles(const Roles& roles, Jobs& jobs) {
  for (v1::PlanStep::Job& job : jobs) {
    v1::OversampleOptions& options = *job.mutable_options();
    for (const auto& [name, role] : roles) {
      if (role == v1::Column::NUMERIC) options.add_numeric(name);
      if (role == v1::Column::CATEGORICAL) options.add_categorical(name);
      if (role == v1::Column::IDENTIFIER) options.add_identifiers(name);
      if (role == v1::Column::CARRIED) options.add_carry(name);
    }
  }
}

absl::Status CheckLimits(const v1::PlanOversamplingRequest& request) {
  if (request.daemons() < 0) return absl::InvalidArgumentError("`daemons` cannot be negative");
  if (request.has_shares()) RETURN_IF_ERROR(resample::CheckShareCount(request.shares()));
  const int64_t jobs = request.has_shares() ? request.shares() : request.daemons();
  if (static_cast<int64_t>(request.ByteSizeLong()) * jobs <= kMaxStepBytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the table has too many columns and classes to plan ", jobs, " jobs; ask for fewer shares"));
}

// Goes through the whole plan from its start for each request. The steps that have an outcome are
// answered from the request, and the first that has none ends the walk.
class Planner {
 public:
  explicit Planner(const v1::PlanOversamplingRequest& request)
      : request_(request),
        wire_(request.options()),
        daemons_(std::clamp(request.daemons(), 1, resample::kMaxShares)) {}

  absl::StatusOr<v1::PlanStep> NextStep() && {
    absl::StatusOr<v1::PlanStep> result = Walk();
    if (unanswered_) return *std::move(unanswered_);
    if (result.ok() && answered_ < request_.outcomes_size()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the plan needs ", answered_, " outcomes, but there are ", request_.outcomes_size()));
    }
    return result;
  }

 private:
  absl::StatusOr<v1::PlanStep> Walk() {
    RETURN_IF_ERROR(ReadOptions());
    RETURN_IF_ERROR(CountClasses());
    const bool in_part = !added_.empty() && !NeedsAllClasses(/*has_numeric_feature=*/true);
    RETURN_IF_ERROR(in_part ? RunOnGrowingClasses() : Run(WholeTable()));
    return Result();
  }

  // Returns the step's outcome. If it has none yet, the error only serves to end the walk.
  absl::StatusOr<const v1::PlanOutcome*> Ask(v1::PlanStep step) {
    if (answered_ < request_.outcomes_size()) return &request_.outcomes(answered_++);
    unanswered_ = std::move(step);
    return absl::AbortedError("the step has no outcome yet");
  }

  absl::Status BadOutcome(std::string_view needed) const {
    return absl::InvalidArgumentError(
        absl::StrCat("outcome ", answered_, " does not answer its step, which needs ", needed));
  }

  bool NeedsAllClasses(bool has_numeric_feature) const {
    return resample::NeedsAllClasses(options_, has_numeric_feature);
  }

  const Column* FindColumn(std::string_view name) const {
    const auto found = std::ranges::find(request_.columns(), name, &Column::name);
    return found == request_.columns().end() ? nullptr : &*found;
  }

  Columns UnnamedColumns() const {
    std::set<std::string_view> named = {wire_.label(), wire_.group(), wire_.row_number()};
    for (const auto* list :
         {&wire_.carry(), &wire_.categorical(), &wire_.identifiers(), &wire_.numeric()}) {
      named.insert(list->begin(), list->end());
    }
    Columns unnamed;
    for (const Column& column : request_.columns()) {
      if (!named.contains(column.name())) unnamed.push_back(&column);
    }
    return unnamed;
  }

  absl::Status ReadOptions() {
    RETURN_IF_ERROR(CheckLimits(request_));
    if (wire_.has_share()) {
      return absl::InvalidArgumentError("leave `share` unset, as the plan sets it for each job");
    }
    if (FindColumn(wire_.label()) == nullptr) {
      return absl::InvalidArgumentError(absl::StrCat(
          "`label` must be the exact name of a column, which ", Quoted(wire_.label()), " is not"));
    }
    if (wire_.lineage() && wire_.row_number().empty()) {
      return absl::InvalidArgumentError(
          "`lineage` needs `row_number`, as the rows of a partitioned table have no fixed "
          "positions");
    }
    RETURN_IF_ERROR(ChooseFeatures());
    v1::OversampleOptions resolved = wire_;
    ASSIGN_OR_RETURN(options_, Resolve(resolved));
    if (resample::LabelKindOf(options_.method) != resample::LabelKind::kClass) {
      return absl::InvalidArgumentError(
          absl::StrCat("the ", options_.method,
                       " method cannot be planned for a partitioned table; save the table, and "
                       "oversample its folder in one job"));
    }
    // Cleaning removes originals too, so only then do they come back from the daemon.
    if (options_.clean == resample::Cleaning::kNone) wire_.set_synthetic_only(true);
    return absl::OkStatus();
  }

  absl::Status ChooseFeatures() {
    const Columns unnamed = UnnamedColumns();
    const bool is_stated = !request_.features().empty();
    const Column* features = FindColumn(is_stated ? request_.features() : kUsualFeatures);
    const bool has_vectors = features != nullptr && features->type() == Column::VECTOR;
    if (is_stated && !has_vectors) {
      return absl::InvalidArgumentError(
          absl::StrCat("`features` must name a column of vectors, "
                       "which ",
                       Quoted(request_.features()), " is not"));
    }
    if (!is_stated && !(has_vectors && std::ranges::count(unnamed, features) > 0)) {
      return absl::OkStatus();
    }
    wire_.add_numeric(features->name());
    for (const Column* column : unnamed) {
      if (column != features) wire_.add_carry(column->name());
    }
    return absl::OkStatus();
  }

  v1::PlanStep CountClassesStep() const {
    v1::PlanStep step;
    v1::PlanStep::CountClasses& count = *step.mutable_count_classes();
    count.set_shards(shards_);
    count.set_max_classes(table::kMaxClasses);
    std::set<std::string_view> unused(wire_.carry().begin(), wire_.carry().end());
    unused.insert(wire_.identifiers().begin(), wire_.identifiers().end());
    for (const Column& column : request_.columns()) {
      if (column.type() == Column::VECTOR && !unused.contains(column.name())) {
        count.add_vectors(column.name());
      }
    }
    return step;
  }

  absl::Status CountClasses() {
    // Neighbours never cross a group, so groups can go to different daemons.
    if (!wire_.group().empty() && !request_.has_shares() &&
        !NeedsAllClasses(/*has_numeric_feature=*/true)) {
      shards_ = daemons_;
    }
    ASSIGN_OR_RETURN(const v1::PlanOutcome* outcome, Ask(CountClassesStep()));
    std::map<std::string_view, std::vector<double>> by_label;
    for (const v1::PlanOutcome::ClassRows& entry : outcome->classes()) {
      if (entry.rows() < 1 || entry.rows() > resample::kMaxClassRows || entry.shard() < 0 ||
          entry.shard() >= shards_) {
        return BadOutcome(absl::StrCat("from 1 to ", resample::kMaxClassRows,
                                       " rows in each entry, and shards below ", shards_));
      }
      by_label.try_emplace(entry.label(), shards_).first->second[entry.shard()] += entry.rows();
      if (std::ssize(by_label) > table::kMaxClasses) return BadOutcome("fewer classes");
    }
    if (by_label.empty()) return BadOutcome("at least one class");
    for (auto& [label, rows] : by_label) {
      classes_.names.Add(label);
      classes_.counts.push_back(std::reduce(rows.begin(), rows.end()));
      shard_rows_.push_back(std::move(rows));
    }
    return SizeClasses();
  }

  absl::Status SizeClasses() {
    if (FindColumn(wire_.label())->type() == Column::TEXT && !request_.exact_text() &&
        resample::LabelsMayBeRespelt(classes_.names.values())) {
      return absl::OkStatus();
    }
    const arrow::Schema label({arrow::field(wire_.label(), arrow::utf8())});
    RETURN_IF_ERROR(resample::CheckClassCount(classes_, label, options_));
    ASSIGN_OR_RETURN(added_, resample::RowsToAdd(classes_, label, options_, request_.exact_text()));
    return absl::OkStatus();
  }

  // Returns the job as it is, or a copy for each share of its search.
  Jobs Divide(const v1::PlanStep::Job& job) const {
    if (added_.empty() || !resample::CanDivideSearch(options_)) return {job};
    const int count = request_.has_shares()
                          ? request_.shares()
                          : resample::WorthwhileShares(classes_.counts, added_, daemons_);
    Jobs jobs(count, job);
    for (int index = 0; count > 1 && index < count; ++index) {
      v1::OversampleOptions::Share& share = *jobs[index].mutable_options()->mutable_share();
      share.set_index(index);
      share.set_count(count);
    }
    return jobs;
  }

  Jobs WholeTable() const {
    v1::PlanStep::Job job;
    *job.mutable_options() = wire_;
    job.set_rows(std::reduce(classes_.counts.begin(), classes_.counts.end()));
    return Divide(job);
  }

  // Returns the jobs on the classes that grow, with the largest first. A job cannot see the largest
  // class, so it is told the final sizes.
  Jobs GrowingClasses() const {
    Jobs jobs(shards_);
    for (int shard = 0; shard < shards_; ++shard) {
      if (shards_ > 1) jobs[shard].set_shard(shard);
      v1::OversampleOptions& options = *jobs[shard].mutable_options() = wire_;
      options.clear_ratio();
      options.clear_counts();
      options.set_seed(wire_.seed() + shard * kSeedStride);
    }
    // If none grows, a job on the smallest still checks the options and finds the roles.
    const bool none_grows = std::ranges::max(added_) == 0;
    const int smallest = std::ranges::min_element(classes_.counts) - classes_.counts.begin();
    for (int c = 0; c < classes_.size(); ++c) {
      if (none_grows ? c != smallest : added_[c] == 0) continue;
      const std::vector<int64_t> added = resample::Apportion(added_[c], shard_rows_[c]);
      for (int shard = 0; shard < shards_; ++shard) {
        const int64_t rows = shard_rows_[c][shard];
        if (rows == 0) continue;
        v1::PlanStep::Job& job = jobs[shard];
        job.add_labels(classes_.names[c]);
        job.set_rows(job.rows() + rows);
        (*job.mutable_options()->mutable_counts())[classes_.names[c]] = rows + added[shard];
      }
    }
    if (shards_ == 1) return Divide(jobs.front());
    std::erase_if(jobs, [](const v1::PlanStep::Job& job) { return job.rows() == 0; });
    std::ranges::stable_sort(jobs, std::greater(), &v1::PlanStep::Job::rows);
    return jobs;
  }

  absl::Status Run(const Jobs& jobs, bool tentative = false) {
    v1::PlanStep step;
    step.mutable_run()->mutable_jobs()->Assign(jobs.begin(), jobs.end());
    step.mutable_run()->set_tentative(tentative);
    ASSIGN_OR_RETURN(last_run_, Ask(std::move(step)));
    is_divided_ = jobs.front().options().has_share();
    if (last_run_->refused() ? tentative : last_run_->summaries_size() == std::ssize(jobs)) {
      return absl::OkStatus();
    }
    return BadOutcome(absl::StrCat("a summary of each of its ", jobs.size(), " jobs"));
  }

  // Runs the jobs, and runs them again if the other classes would have changed a column's role.
  absl::Status RunOnGrowingClasses() {
    Columns open = UnnamedColumns();
    std::erase_if(open, [](const Column* column) {
      return column->type() != Column::INTEGER && column->type() != Column::FRACTIONAL &&
             column->type() != Column::TEXT;
    });
    Jobs jobs = GrowingClasses();
    RETURN_IF_ERROR(Run(jobs, /*tentative=*/!open.empty()));
    Roles roles;
    if (last_run_->refused()) {
      // A cell may look stray in a small class alone.
      ASSIGN_OR_RETURN(const Roles sampled, SampleRoles(open));
      StateRoles(sampled, jobs);
      RETURN_IF_ERROR(Run(jobs));
    } else {
      ASSIGN_OR_RETURN(const Columns doubtful, InDoubt(open, RolesOf(last_run_->summaries(0))));
      ASSIGN_OR_RETURN(roles, SampleRoles(doubtful));
    }
    roles.merge(RolesOf(last_run_->summaries(0)));

    if (NeedsAllClasses(HasNumericFeature(roles))) return Run(WholeTable());
    const auto agrees = [&](const v1::OversampleSummary& job) { return RolesOf(job) == roles; };
    if (std::ranges::all_of(last_run_->summaries(), agrees)) return absl::OkStatus();
    StateRoles(roles, jobs);
    return Run(jobs);
  }

  // Returns the columns whose role in all rows may differ from the one in `roles`.
  absl::StatusOr<Columns> InDoubt(const Columns& open, const Roles& roles) {
    v1::PlanStep step;
    std::vector<std::pair<const Column*, resample::GuessedRole>> guesses;
    for (const Column* column : open) {
      const auto role = roles.find(column->name());
      if (role == roles.end()) continue;
      ASSIGN_OR_RETURN(const table::Role guessed, FromWire(role->second));
      const resample::GuessedRole guess = {.role = guessed,
                                           .is_text = column->type() == Column::TEXT,
                                           .is_fractional = column->type() == Column::FRACTIONAL};
      if (!guess.MayChange()) continue;
      guesses.emplace_back(column, guess);
      step.mutable_count_values()->add_columns(column->name());
    }
    Columns doubtful;
    if (guesses.empty()) return doubtful;
    step.mutable_count_values()->set_relative_error(resample::kDistinctCountError);
    ASSIGN_OR_RETURN(const v1::PlanOutcome* outcome, Ask(std::move(step)));
    if (outcome->values_size() != std::ssize(guesses)) {
      return BadOutcome(absl::StrCat("the values of ", guesses.size(), " columns"));
    }
    for (int i = 0; i < outcome->values_size(); ++i) {
      const auto& [column, guess] = guesses[i];
      const v1::PlanOutcome::ValueCount& count = outcome->values(i);
      if (guess.IsInDoubt(count.cells(), count.distinct())) doubtful.push_back(column);
    }
    return doubtful;
  }

  // Returns the roles that a job which adds no row gives to these columns in the first rows.
  absl::StatusOr<Roles> SampleRoles(const Columns& columns) {
    if (columns.empty()) return Roles();
    v1::PlanStep step;
    v1::PlanStep::Sample& sample = *step.mutable_sample();
    for (const Column* column : columns) sample.add_columns(column->name());
    sample.set_max_rows(resample::kRoleSampleRows);
    v1::OversampleOptions& options = *sample.mutable_options();
    options.set_label(wire_.label());
    options.set_method(v1::OversampleOptions::RANDOM);
    options.set_synthetic_only(true);
    (*options.mutable_counts())["0"] = 0;
    ASSIGN_OR_RETURN(const v1::PlanOutcome* outcome, Ask(std::move(step)));
    if (outcome->summaries_size() != 1) return BadOutcome("one summary");
    return RolesOf(outcome->summaries(0));
  }

  absl::StatusOr<v1::PlanStep> Result() const {
    v1::PlanStep step;
    v1::PlanStep::Result& result = *step.mutable_result();
    result.set_originals(wire_.synthetic_only() && !options_.synthetic_only);
    ASSIGN_OR_RETURN(const std::vector<v1::PlanStep::Range> ranges,
                     is_divided_ ? RangesOfShares(*last_run_) : RangesInTurn(*last_run_));
    result.mutable_ranges()->Assign(ranges.begin(), ranges.end());
    // A summary lists only the first columns of a very wide table.
    const Roles roles = RolesOf(last_run_->summaries(0));
    for (const Column& column : request_.columns()) {
      const auto role = roles.find(column.name());
      if (role == roles.end() || role->second == v1::Column::IDENTIFIER) {
        result.add_nullable_columns(column.name());
      }
    }
    return step;
  }

  const v1::PlanOversamplingRequest& request_;
  int answered_ = 0;  // This many outcomes have been used.
  std::optional<v1::PlanStep> unanswered_;

  v1::OversampleOptions wire_;  // Each job's options start from these.
  resample::Options options_;   // These are the user's.
  const int daemons_;
  int shards_ = 1;

  table::Classes classes_;                       // They are in the order of their labels.
  std::vector<std::vector<double>> shard_rows_;  // This has each class's rows in each shard.
  // This has each class's new rows. It is empty if only a job on every row can tell the classes.
  std::vector<int64_t> added_;

  const v1::PlanOutcome* last_run_ = nullptr;
  bool is_divided_ = false;  // The jobs of the last run are shares.
};

}  // namespace

absl::StatusOr<v1::PlanStep> NextPlanStep(const v1::PlanOversamplingRequest& request) {
  return Planner(request).NextStep();
}

}  // namespace ballast::server
