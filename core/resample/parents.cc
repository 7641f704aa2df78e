#include "core/resample/parents.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/memory_tracker.h"
#include "base/status_macros.h"
#include "core/resample/methods/sampler.h"
#include "core/table/classes.h"

namespace ballast::resample {
namespace {

bool NeedsPoints(const JobContext& job) {
  const Options& options = job.options;
  if (options.measures_all_rows || options.clean != Cleaning::kNone ||
      options.missing == Missing::kError) {
    return true;
  }
  return job.class_counts.added_rows() > 0 &&
         (!SamplerOf(options).copies_rows || NoiseOf(options) > 0);
}

// Returns the rows of one wanted class after another, so a row of several is there several times.
absl::StatusOr<table::LabelledRows> CollectMembers(const JobContext& job,
                                                   const std::vector<bool>& wanted) {
  std::vector<std::vector<table::Block>> by_class(wanted.size());
  int64_t bytes = 0;
  const auto pick = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    const table::Block whole = {batch.data, batch.first_row};
    ASSIGN_OR_RETURN(const auto members, job.class_counts.find_members(whole));
    std::vector<std::pair<size_t, table::Block>> picked;
    for (size_t c = 0; c < wanted.size(); ++c) {
      if (!wanted[c] || members[c].empty()) continue;
      ASSIGN_OR_RETURN(table::Block block, whole.Take(members[c]));
      picked.emplace_back(c, std::move(block));
    }
    return [&, picked = std::move(picked)] {
      for (const auto& [c, block] : picked) bytes += by_class[c].emplace_back(block).bytes();
      if (bytes <= job.runtime.host_memory_limit()) return absl::OkStatus();
      return MemoryLimitError(bytes, job.runtime.host_memory_limit(), "the rare rows so far",
                              "use fewer rows or a machine with more memory");
    };
  };
  RETURN_IF_ERROR(job.source.Map({.progress = job.runtime.BeginPhase(Phase::kRead)}, pick));

  table::LabelledRows held = {.rows = table::Rows(job.source.schema())};
  for (int32_t c = 0; c < std::ssize(wanted); ++c) {
    for (table::Block& block : by_class[c]) held.rows.Append(std::move(block));
    const int64_t rows = held.rows.size() - std::ssize(held.classes);
    if (wanted[c] && rows != job.class_counts.classes.counts[c]) {
      return table::SourceChanged(job.source);
    }
    held.classes.resize(held.rows.size(), c);
  }
  return held;
}

absl::StatusOr<table::LabelledRows> CollectClasses(const JobContext& job,
                                                   const std::vector<bool>& wanted,
                                                   const io::Scan& shared = {}) {
  if (job.class_counts.find_members) return CollectMembers(job, wanted);
  return table::CollectClasses(job.source, job.class_counts.classes, wanted,
                               job.runtime.host_memory_limit(),
                               job.runtime.BeginPhase(Phase::kRead), shared);
}

std::vector<GrowingClass> GrowingClasses(const JobContext& job, const Parents& parents) {
  std::vector<Members> members(job.class_counts.classes.size());
  for (size_t i = 0; i < parents.classes.size(); ++i) members[parents.classes[i]].push_back(i);
  std::vector<GrowingClass> growing;
  for (int32_t c = 0; c < std::ssize(members); ++c) {
    if (job.class_counts.added[c] == 0) continue;
    const double penalty = CodePenalty(parents.points, members[c], job.pool());
    growing.push_back({.index = c, .members = std::move(members[c]), .code_penalty = penalty});
  }
  return growing;
}

}  // namespace

Buffer<int64_t> SourceRowsOf(const table::Rows& rows) {
  Buffer<int64_t> numbers(rows.size());
  auto next = numbers.begin();
  for (const table::Block& block : rows.blocks()) {
    for (int64_t i = 0, size = block.size(); i < size; ++i) *next++ = block.RowNumber(i);
  }
  return numbers;
}

absl::StatusOr<Parents> Parents::Collect(const JobContext& job, const io::Scan& shared) {
  ASSIGN_OR_RETURN(table::LabelledRows held, CollectClasses(job, job.class_counts.held, shared));
  Parents parents = {.rows = std::move(held.rows), .classes = std::move(held.classes)};
  parents.source_rows = SourceRowsOf(parents.rows);
  parents.roles = job.class_counts.roles;
  return parents;
}

absl::Status Parents::Place(const JobContext& job) {
  if (HasFeatures() && NeedsPoints(job)) {
    ASSIGN_OR_RETURN(std::tie(space, points), FeatureSpace::Fit(job, rows, roles));
  }
  growing = GrowingClasses(job, *this);
  return absl::OkStatus();
}

std::optional<int64_t> Parents::Find(int64_t source_row) const {
  const auto found = std::ranges::lower_bound(source_rows, source_row);
  if (found == source_rows.end() || *found != source_row) return std::nullopt;
  return found - source_rows.begin();
}

bool Parents::HasFeatures() const {
  return std::ranges::any_of(roles, [](table::Role role) {
    return role == table::Role::kNumeric || role == table::Role::kCategorical;
  });
}

absl::StatusOr<AllRows> AllRows::Load(const JobContext& job, const Parents& parents,
                                      std::vector<table::Block> made) {
  const table::Classes& classes = job.class_counts.classes;
  ASSIGN_OR_RETURN(table::LabelledRows all,
                   CollectClasses(job, std::vector<bool>(classes.size(), true)));
  FeatureSpace space = parents.space;
  RETURN_IF_ERROR(space.Learn(all.rows));
  for (table::Block& block : made) {
    ASSIGN_OR_RETURN(const Buffer<int32_t> codes, classes.Of(block));
    all.classes.insert(all.classes.end(), codes.begin(), codes.end());
    all.rows.Append(std::move(block));
  }
  ASSIGN_OR_RETURN(PointSet points, space.Place(job, all.rows));
  return AllRows{
      .points = std::move(points),
      .row_numbers = SourceRowsOf(all.rows),
      .classes = std::move(all.classes),
      .code_penalty = CodePenalty(parents.points, parents.points.AllMembers(), job.pool())};
}

std::vector<int64_t> AllRows::PlacesOf(const Parents& parents) const {
  std::vector<int64_t> places;
  places.reserve(parents.source_rows.size());
  int64_t place = 0;
  for (const int64_t row : parents.source_rows) {
    while (row_numbers[place] < row) ++place;
    places.push_back(place);
  }
  return places;
}

}  // namespace ballast::resample
