#include "core/undersample/plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/class_counts.h"
#include "core/resample/memory_estimate.h"
#include "core/resample/neighbors/device_lease.h"
#include "core/resample/neighbors/feature_space.h"
#include "core/runtime/memory.h"
#include "core/table/messages.h"
#include "core/undersample/output.h"
#include "core/undersample/selection.h"

namespace ballast::undersample {
namespace {

// A class smaller than this is more likely a stray label than the size that a user wants for all.
constexpr int64_t kTinyClass = 10;

constexpr double kIndexBytes = 48;     // A row's number, class, group and places in lists.
constexpr double kNeighborBytes = 20;  // One entry in a search's table.
constexpr double kRankBytes = 72;      // What NearMiss may hold for each row that it keeps.
constexpr double kMostBytes = 0x1p62;

int SmallestClass(const table::Classes& classes) {
  return std::ranges::min_element(classes.counts) - classes.counts.begin();
}

absl::StatusOr<std::vector<int64_t>> TargetsByCounts(const table::Classes& classes,
                                                     const Options& options, Runtime& runtime) {
  std::vector<int64_t> targets = classes.counts;
  std::vector<bool> stated(classes.size());
  for (const resample::TargetSize& count : options.counts) {
    ASSIGN_OR_RETURN(const int32_t c, classes.Find(count.label));
    const std::string name = absl::StrCat("class ", Quoted(classes.names[c]));
    if (stated[c]) return absl::InvalidArgumentError(absl::StrCat(name, " is given two counts"));
    stated[c] = true;
    targets[c] = std::min(count.rows, classes.counts[c]);
    if (count.rows <= classes.counts[c]) continue;
    runtime.Warn(absl::StrCat(name, " has only ", table::Count(classes.counts[c], "row"),
                              ", fewer than the ", count.rows, " asked for, and keeps them"));
  }
  return targets;
}

std::vector<int64_t> TargetsByRatio(const table::Classes& classes, double ratio, Runtime& runtime) {
  const int smallest = SmallestClass(classes);
  const int64_t least = classes.counts[smallest];
  const int64_t target = std::llround(std::clamp(least / ratio, 1.0, kMostBytes));
  std::vector<int64_t> targets = classes.counts;
  for (int64_t& rows : targets) {
    if (rows > least) rows = std::min(rows, target);
  }
  if (least < kTinyClass && targets != classes.counts) {
    runtime.Warn(absl::StrCat("class ", Quoted(classes.names[smallest]), " has only ",
                              table::Count(least, "row"), ", so the larger classes shrink to ",
                              target, "; `counts` gives each a size of its own"));
  }
  return targets;
}

// Returns Job::targets.
absl::StatusOr<std::vector<int64_t>> Targets(const table::Classes& classes, const Options& options,
                                             Runtime& runtime) {
  if (!options.counts.empty()) return TargetsByCounts(classes, options, runtime);
  if (TakesSizes(options.method)) {
    return TargetsByRatio(classes, options.ratio.value_or(1), runtime);
  }
  std::vector<int64_t> targets = classes.counts;
  for (const std::string& name : options.classes) {
    ASSIGN_OR_RETURN(const int32_t c, classes.Find(name));
    targets[c] = 0;
  }
  for (int c = 0, smallest = SmallestClass(classes); c < classes.size(); ++c) {
    if (options.classes.empty() && c != smallest) targets[c] = 0;
  }
  return targets;
}

// What is known of a job before it holds any rows.
struct Assessment {
  bool searches() const { return block_rows > 0; }

  resample::ClassCounts class_counts;
  std::vector<int64_t> targets;
  resample::Estimate estimate;
  int64_t block_rows = 0;  // As in resample::MemoryEstimate, or 0 if no distance is needed.
};

void EstimateSearch(const Options& options, const resample::MemoryEstimate& rows,
                    Assessment& assessment) {
  const resample::ClassCounts& class_counts = assessment.class_counts;
  const double held = class_counts.held_rows();
  // The search copies the points, and fair ties or the search for the farthest do so again.
  const double copies = options.method == Method::kNearMiss && options.variant != 2 ? 2 : 3;
  const double row_bytes = rows.row_bytes + copies * rows.width * sizeof(double) + kIndexBytes +
                           options.k * kNeighborBytes;
  double bytes = held * row_bytes;
  double points = held;
  double queries = held;
  if (options.method == Method::kNearMiss) {
    queries = 0;
    for (int c = 0; c < class_counts.classes.size(); ++c) {
      if (assessment.targets[c] == class_counts.classes.counts[c]) continue;
      queries += class_counts.classes.counts[c];
      bytes += assessment.targets[c] * kRankBytes;
      if (options.variant == 3) bytes += held * options.m * (kNeighborBytes + sizeof(int64_t));
    }
    points += std::min<double>(queries, rows.block_rows);
    bytes += (points - held) * row_bytes;
  }
  assessment.block_rows = rows.block_rows;
  assessment.estimate.host_memory_bytes += std::min(bytes, kMostBytes);
  assessment.estimate.device =
      resample::SearchDemand(held * queries, points, rows.width, options.k);
}

absl::StatusOr<Assessment> Assess(const io::Source& source, const Options& options,
                                  const resample::Options& shared, Runtime& runtime) {
  RETURN_IF_ERROR(Validate(options));
  Assessment assessment = {.estimate = {.host_memory_bytes = WindowBytes(source.rows())}};
  resample::ClassCounts& class_counts = assessment.class_counts;
  ASSIGN_OR_RETURN(class_counts,
                   resample::ReadClasses(source, shared, runtime.BeginPhase(Phase::kRead)));
  const table::Classes& classes = class_counts.classes;
  ASSIGN_OR_RETURN(assessment.targets, Targets(classes, options, runtime));
  class_counts.added.assign(classes.size(), 0);
  class_counts.held.assign(classes.size(), !TakesSizes(options.method));
  class_counts.held[SmallestClass(classes)] = true;
  if (options.method == Method::kRandom || assessment.targets == classes.counts) return assessment;

  if (std::ranges::none_of(class_counts.roles, [](table::Role role) {
        return role == table::Role::kNumeric || role == table::Role::kCategorical;
      })) {
    return absl::InvalidArgumentError(
        absl::StrCat(MethodName(options.method),
                     " needs distances, and no column is a feature; name some with `numeric` or "
                     "`categorical`, or use `method=random`"));
  }
  RETURN_IF_ERROR(resample::CheckHeldRows(class_counts));
  ASSIGN_OR_RETURN(const resample::MemoryEstimate rows,
                   resample::EstimateMemory(source, shared, class_counts, runtime));
  EstimateSearch(options, rows, assessment);
  return assessment;
}

resample::Summary Summarize(const Job& job, const Selection& selection, bool searched) {
  const resample::ClassCounts& class_counts = job.shared.class_counts;
  const table::Classes& classes = class_counts.classes;
  const arrow::Schema& schema = *job.shared.source.schema();
  resample::Summary summary = {
      .rows_in = job.shared.source.rows(),
      .rows_unlabelled = classes.unlabelled,
      .label = schema.field(classes.column)->name(),
      .label_reason = class_counts.label_reason,
      .scaling = searched ? resample::ScalingInEffect(job.shared, class_counts.roles)
                          : table::Scaling::kNone,
      .method = std::string(MethodName(job.options.method))};
  for (int c = 0; c < classes.size(); ++c) {
    summary.classes.push_back({.label = classes.names[c],
                               .rows_before = classes.counts[c],
                               .rows_removed = selection.removed[c]});
    summary.rows_removed += selection.removed[c];
  }
  summary.rows_out = summary.rows_in - summary.rows_removed;
  for (int column = 0; column < schema.num_fields(); ++column) {
    summary.columns.push_back({schema.field(column)->name(), class_counts.roles[column]});
  }
  return summary;
}

// If no class shrinks, every method keeps what the random one does.
absl::StatusOr<Selection> Select(const Job& job, bool searches) {
  if (!searches) return SelectAtRandom(job);
  return TakesSizes(job.options.method) ? SelectNearMisses(job) : SelectWithoutOverlap(job);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Plan>> MakePlan(std::shared_ptr<const io::Source> source,
                                                     const Options& options, Runtime& runtime) {
  const resample::Options shared_options = SharedOptions(options);
  ASSIGN_OR_RETURN(const Assessment assessment, Assess(*source, options, shared_options, runtime));
  const double bytes = assessment.estimate.host_memory_bytes;
  RETURN_IF_ERROR(ReserveMemory(
      runtime, bytes, "undersampling",
      TakesSizes(options.method)
          ? "the nearmiss method holds the smallest class in memory, so use `method=random`"
          : "this method holds every row in memory, so first undersample with `method=random`"));
  const resample::JobContext shared = {
      *assessment.class_counts.source, shared_options, assessment.class_counts,
      assessment.block_rows,           runtime,        bytes};
  const Job job = {options, shared, assessment.targets};
  ASSIGN_OR_RETURN(Selection selection, Select(job, assessment.searches()));
  resample::Summary summary = Summarize(job, selection, assessment.searches());
  return AssemblePlan({.source = std::move(source),
                       .label_column = job.classes().column,
                       .selection = std::move(selection),
                       .row_numbers_only = options.row_numbers_only,
                       .row_number = options.row_number,
                       .summary = std::move(summary)},
                      runtime.BeginPhase(Phase::kRead));
}

absl::StatusOr<std::vector<int64_t>> KeptRows(std::shared_ptr<const io::Source> source,
                                              const Options& options, Runtime& runtime) {
  ASSIGN_OR_RETURN(const auto plan, MakePlan(std::move(source), options, runtime));
  return plan->KeptRows();
}

absl::StatusOr<resample::Estimate> EstimatePlan(const io::Source& source, const Options& options,
                                                Runtime& runtime) {
  ASSIGN_OR_RETURN(const Assessment assessment,
                   Assess(source, options, SharedOptions(options), runtime));
  return assessment.estimate;
}

}  // namespace ballast::undersample
