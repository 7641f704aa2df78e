#include "core/resample/neighbors/cross_class_neighbors.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"

#include "base/status_macros.h"
#include "core/resample/neighbors/batched_search.h"
#include "core/resample/neighbors/device_lease.h"
#include "core/resample/neighbors/duplicates.h"
#include "core/resample/neighbors/tie_order.h"
#include "kernels/neighbors/search.h"

namespace ballast::resample {
namespace {

int32_t GroupOf(const PointSet& points, const Members& members) {
  return points.groups.empty() ? 0 : points.groups[members.front()];
}

// The parents of one class in one group, and the nearest rows that they have met.
struct Watchers {
  Members members;
  std::vector<int64_t> keys;  // In the TieOrder, by which the search knows rows.
  Subset points;
  double code_penalty = 0;
  kernels::NeighborTable nearest;
};

struct Meeting {
  Watchers& watchers;
  size_t group;  // Which of a block's groups is theirs.
};

// Shows the parents one block of rows after another.
class Parade {
 public:
  Parade(const Job& job, const Parents& parents, int k)
      : job_(job), parents_(parents), k_(k), ties_(job) {
    for (const GrowingClass& growing : parents.growing) {
      for (Members& members : SplitBy(growing.members, parents.points.groups)) {
        std::vector<int64_t> keys = ties_.Sort(parents.source_rows, members);
        groups_[GroupOf(parents.points, members)].push_back(
            {members, std::move(keys), Subset(parents.points, members, job.pool()),
             growing.code_penalty});
      }
    }
  }

  absl::Status Show(const table::Rows& block) {
    if (block.size() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const PointSet points, parents_.space.Place(job_, block));
    const Buffer<int64_t> source_rows = SourceRowsOf(block);
    shown_ += block.size();

    std::vector<Meeting> meetings;
    std::vector<double> pairs;
    std::vector<Members> groups = SplitBy(points.Everyone(), points.groups);
    std::vector<std::vector<int64_t>> keys(groups.size());
    for (size_t g = 0; g < groups.size(); ++g) {
      Members& members = groups[g];
      const auto group = groups_.find(GroupOf(points, members));
      if (group == groups_.end()) continue;
      keys[g] = ties_.Sort(source_rows, members);
      for (Watchers& watchers : group->second) {
        meetings.push_back({watchers, g});
        pairs.push_back(static_cast<double>(watchers.members.size()) * members.size());
      }
    }
    if (meetings.empty()) return absl::OkStatus();

    // The operations are the whole parade's, since the first lease settles the device.
    const double all = job_.census.labelled_rows();
    const double held = parents_.points.size();
    const DeviceDemand demand = SearchDemand(held * all, held + block.size(), points.Width(), k_);
    ASSIGN_OR_RETURN(const Lease lease, Lease::Take(job_.runtime, demand));
    const auto meet = [&](int64_t i, const Searcher& searcher) {
      Watchers& watchers = meetings[i].watchers;
      const size_t group = meetings[i].group;
      return searcher.Merge(watchers.points.View(watchers.keys),
                            Subset(points, groups[group], job_.pool()).View(keys[group]), k_,
                            watchers.code_penalty, watchers.nearest);
    };
    return SearchBatch(*lease.context, pairs, points.Width(),
                       lease.progress.Part((shown_ - block.size()) / all, shown_ / all), meet);
  }

  // As Surroundings holds them: the nearest rows, and how many of them are copies.
  std::pair<Buffer<int64_t>, std::vector<int32_t>> Nearest() const {
    constexpr int64_t kNone = kernels::NeighborTable::kNone;
    Buffer<int64_t> rows(parents_.points.size() * k_, kNone);
    std::vector<int32_t> copies(parents_.points.size());
    for (const auto& [group, classes] : groups_) {
      for (const Watchers& watchers : classes) {
        for (size_t i = 0; i < watchers.nearest.rows.size(); ++i) {
          const int64_t parent = watchers.members[i / k_];
          const int64_t key = watchers.nearest.rows[i];
          if (key != kNone) rows[parent * k_ + i % k_] = ties_.RowOf(key);
          copies[parent] += watchers.nearest.distances[i] == 0;
        }
      }
    }
    return {std::move(rows), std::move(copies)};
  }

 private:
  const Job& job_;
  const Parents& parents_;
  const int k_;
  const TieOrder ties_;
  absl::flat_hash_map<int32_t, std::vector<Watchers>> groups_;
  int64_t shown_ = 0;
};

}  // namespace

int SurroundingsNeeded(const Options& options) {
  switch (options.method) {
    case Method::kBorderline1:
    case Method::kSvm:
      return options.m;
    case Method::kBorderline2:
      return std::max(options.m, options.k);
    case Method::kAdasyn:
      return options.k;
    default:
      return 0;
  }
}

absl::StatusOr<Surroundings> Surroundings::Find(const Job& job, const Parents& parents) {
  Surroundings surroundings;
  surroundings.k_ = SurroundingsNeeded(job.options);
  Parade parade(job, parents, surroundings.k_);
  table::Rows block(job.source.schema());
  Progress reading = job.runtime.BeginPhase(Phase::kRead);
  RETURN_IF_ERROR(job.source.Scan({}, [&](const io::Batch& batch) -> absl::Status {
    RETURN_IF_ERROR(reading.Report(static_cast<double>(batch.first_row) / job.source.rows()));
    ASSIGN_OR_RETURN(table::Block labelled, job.census.LabelledOnly({batch.data, batch.first_row}));
    block.Append(std::move(labelled));
    if (block.size() < job.block_rows) return absl::OkStatus();
    RETURN_IF_ERROR(parade.Show(std::exchange(block, table::Rows(job.source.schema()))));
    reading = job.runtime.BeginPhase(Phase::kRead);
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(parade.Show(block));
  std::tie(surroundings.rows_, surroundings.copies_) = parade.Nearest();
  return surroundings;
}

std::span<const int64_t> Surroundings::Nearest(int64_t parent, int count) const {
  const int64_t* first = &rows_[parent * k_];
  return {first, std::find(first, first + count, kernels::NeighborTable::kNone)};
}

absl::StatusOr<std::vector<Company>> Surroundings::Companies(const Job& job, const Parents& parents,
                                                             int count) const {
  std::vector<Company> companies(parents.classes.size());
  job.pool().ForRanges(companies.size(), table::RowsPerTask(count),
                       [&](int64_t begin, int64_t end) {
                         for (int64_t parent = begin; parent < end; ++parent) {
                           for (const int64_t row : Nearest(parent, count)) {
                             const std::optional<int64_t> other = parents.Find(row);
                             ++companies[parent].neighbors;
                             companies[parent].strangers +=
                                 !other || parents.classes[*other] != parents.classes[parent];
                           }
                         }
                       });

  Members repeated;
  for (int64_t parent = 0; parent < std::ssize(copies_); ++parent) {
    if (copies_[parent] >= count) repeated.push_back(parent);
  }
  if (repeated.empty() || job.options.ties == Ties::kFirst) return companies;
  ASSIGN_OR_RETURN(const std::vector<Copies> copies, CountCopies(job, parents, repeated));
  for (size_t i = 0; i < repeated.size(); ++i) {
    const auto [rows, of_its_class] = copies[i];
    // A distance between points that differ can still underflow to 0.
    if (rows > count) companies[repeated[i]] = {rows - 1, rows - of_its_class};
  }
  return companies;
}

}  // namespace ballast::resample
