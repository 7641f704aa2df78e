#include "core/oversample/search/surroundings.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"

#include "base/status_macros.h"
#include "core/oversample/search/batch.h"
#include "core/oversample/search/lease.h"
#include "kernels/neighbors/search.h"

namespace ballast::oversample {
namespace {

std::vector<int64_t> Pick(const Buffer<int64_t>& values, const Members& members) {
  std::vector<int64_t> picked(members.size());
  for (size_t i = 0; i < members.size(); ++i) picked[i] = values[members[i]];
  return picked;
}

int32_t GroupOf(const PointSet& points, const Members& members) {
  return points.groups.empty() ? 0 : points.groups[members.front()];
}

// The parents of one class in one group, and the nearest rows that they have met.
struct Watchers {
  Members members;
  std::vector<int64_t> source_rows;
  Subset points;
  double code_penalty = 0;
  kernels::NeighborTable nearest;
};

struct Meeting {
  Watchers& watchers;
  const Members& rows;  // Those of their group in a block.
};

// Shows the parents one block of rows after another.
class Parade {
 public:
  Parade(const Job& job, const Parents& parents, int k) : job_(job), parents_(parents), k_(k) {
    for (const GrowingClass& growing : parents.growing) {
      for (const Members& members : SplitBy(growing.members, parents.points.groups)) {
        groups_[GroupOf(parents.points, members)].push_back(
            {members, Pick(parents.source_rows, members),
             Subset(parents.points, members, job.pool()), growing.code_penalty});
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
    const std::vector<Members> groups = SplitBy(points.Everyone(), points.groups);
    for (const Members& members : groups) {
      const auto group = groups_.find(GroupOf(points, members));
      if (group == groups_.end()) continue;
      for (Watchers& watchers : group->second) {
        meetings.push_back({watchers, members});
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
      const auto& [watchers, members] = meetings[i];
      return searcher.Merge(watchers.points.View(watchers.source_rows),
                            Subset(points, members, job_.pool()).View(Pick(source_rows, members)),
                            k_, watchers.code_penalty, watchers.nearest);
    };
    return SearchBatch(*lease.context, pairs, points.Width(),
                       lease.progress.Part((shown_ - block.size()) / all, shown_ / all), meet);
  }

  // Parents x k.
  Buffer<int64_t> Nearest() const {
    Buffer<int64_t> rows(parents_.points.size() * k_, kernels::NeighborTable::kNone);
    for (const auto& [group, classes] : groups_) {
      for (const Watchers& watchers : classes) {
        for (size_t i = 0; i < watchers.nearest.rows.size() / k_; ++i) {
          std::ranges::copy(watchers.nearest.Of(i), &rows[watchers.members[i] * k_]);
        }
      }
    }
    return rows;
  }

 private:
  const Job& job_;
  const Parents& parents_;
  const int k_;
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
  surroundings.rows_ = parade.Nearest();
  return surroundings;
}

std::span<const int64_t> Surroundings::Nearest(int64_t parent, int count) const {
  const int64_t* first = &rows_[parent * k_];
  return {first, std::find(first, first + count, kernels::NeighborTable::kNone)};
}

std::vector<Company> Surroundings::Companies(const Parents& parents, int count,
                                             ThreadPool& pool) const {
  std::vector<Company> companies(parents.classes.size());
  pool.ForRanges(companies.size(), table::RowsPerTask(count), [&](int64_t begin, int64_t end) {
    for (int64_t parent = begin; parent < end; ++parent) {
      for (const int64_t row : Nearest(parent, count)) {
        const std::optional<int64_t> other = parents.Find(row);
        ++companies[parent].neighbors;
        companies[parent].strangers += !other || parents.classes[*other] != parents.classes[parent];
      }
    }
  });
  return companies;
}

}  // namespace ballast::oversample
