#include "core/resample/neighbors/cross_class_neighbors.h"

#include <algorithm>
#include <bit>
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

// The parents of one class in one group, and the nearest rows that have been found so far.
struct QuerySet {
  Members members;
  Buffer<int64_t> keys;  // In the TieOrder, by which the search knows rows.
  Subset points;
  double code_penalty = 0;
  kernels::NeighborTable nearest;
};

struct GroupSearch {
  QuerySet& queries;
  size_t group;  // Which of a block's groups is theirs.
};

// Some rows of a table, as a bit for each. It finds a row far sooner than a binary search does.
class RowSet {
 public:
  RowSet(std::span<const int64_t> ascending, int64_t rows) : words_(rows / kBits + 1) {
    for (int64_t i = std::ssize(ascending) - 1; i >= 0; --i) {
      Word& word = words_[ascending[i] / kBits];
      word = {word.bits | uint64_t{1} << ascending[i] % kBits, i};
    }
  }

  // Returns the row's position among those of the set.
  std::optional<int64_t> Find(int64_t row) const {
    const Word& word = words_[row / kBits];
    const uint64_t bit = uint64_t{1} << row % kBits;
    if ((word.bits & bit) == 0) return std::nullopt;
    return word.first + std::popcount(word.bits & (bit - 1));
  }

 private:
  static constexpr int kBits = 64;
  struct Word {
    uint64_t bits = 0;
    int64_t first = 0;  // The position of its first row.
  };

  std::vector<Word> words_;
};

// Finds the parents' nearest rows in one block of the table after another.
class StreamingSearch {
 public:
  StreamingSearch(const JobContext& job, const Parents& parents, int k)
      : job_(job), parents_(parents), k_(k), ties_(job) {
    for (const GrowingClass& growing : parents.growing) {
      for (const Members& members : SplitBy(growing.members, parents.points.groups)) {
        Buffer<int64_t> keys = ties_.Keys(parents.source_rows, members, job.pool());
        groups_[GroupOf(parents.points, members)].push_back(
            {members, std::move(keys), Subset(parents.points, members, job.pool()),
             growing.code_penalty});
      }
    }
  }

  absl::Status SearchBlock(const table::Rows& block) {
    if (block.size() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const PointSet points, parents_.space.Place(job_, block));
    const Buffer<int64_t> source_rows = SourceRowsOf(block);
    searched_rows_ += block.size();

    std::vector<GroupSearch> searches;
    std::vector<double> pairs;
    const std::vector<Members> groups = SplitBy(points.AllMembers(), points.groups);
    std::vector<Buffer<int64_t>> keys(groups.size());
    for (size_t g = 0; g < groups.size(); ++g) {
      const Members& members = groups[g];
      const auto group = groups_.find(GroupOf(points, members));
      if (group == groups_.end()) continue;
      keys[g] = ties_.Keys(source_rows, members, job_.pool());
      for (QuerySet& queries : group->second) {
        searches.push_back({queries, g});
        pairs.push_back(static_cast<double>(queries.members.size()) * members.size());
      }
    }
    if (searches.empty()) return absl::OkStatus();

    // The demand counts the operations of all blocks, since the first lease settles the device.
    const double all = job_.class_counts.labelled_rows();
    const double held = parents_.points.size();
    const DeviceDemand demand = SearchDemand(held * all, held + block.size(), points.Width(), k_);
    ASSIGN_OR_RETURN(const DeviceLease lease, DeviceLease::Take(job_.runtime, demand));
    const auto merge = [&](int64_t i, const Searcher& searcher) {
      QuerySet& queries = searches[i].queries;
      const size_t group = searches[i].group;
      return searcher.Merge(queries.points.View(queries.keys),
                            Subset(points, groups[group], job_.pool()).View(keys[group]), k_,
                            queries.code_penalty, queries.nearest);
    };
    return SearchBatch(
        *lease.context, pairs, points.Width(),
        lease.progress.Part((searched_rows_ - block.size()) / all, searched_rows_ / all), merge);
  }

  // As CrossClassNeighbors holds them: the nearest rows, and how many of them are copies.
  std::pair<Buffer<int64_t>, std::vector<int32_t>> Nearest() const {
    constexpr int64_t kNone = kernels::NeighborTable::kNone;
    Buffer<int64_t> rows(parents_.points.size() * k_);
    job_.pool().ForRanges(rows.size(), table::RowsPerTask(1), [&](int64_t begin, int64_t end) {
      std::fill(rows.begin() + begin, rows.begin() + end, kNone);
    });
    std::vector<int32_t> copies(parents_.points.size());
    for (const auto& [group, classes] : groups_) {
      for (const QuerySet& queries : classes) {
        const auto copy = [&](int64_t begin, int64_t end) {
          for (int64_t query = begin; query < end; ++query) {
            const int64_t parent = queries.members[query];
            for (int i = 0; i < k_; ++i) {
              const int64_t key = queries.nearest.rows[query * k_ + i];
              if (key != kNone) rows[parent * k_ + i] = ties_.RowOf(key);
              copies[parent] += queries.nearest.distances[query * k_ + i] == 0;
            }
          }
        };
        job_.pool().ForRanges(queries.nearest.rows.size() / k_, table::RowsPerTask(k_), copy);
      }
    }
    return {std::move(rows), std::move(copies)};
  }

 private:
  const JobContext& job_;
  const Parents& parents_;
  const int k_;
  const TieOrder ties_;
  absl::flat_hash_map<int32_t, std::vector<QuerySet>> groups_;
  int64_t searched_rows_ = 0;
};

}  // namespace

absl::StatusOr<CrossClassNeighbors> CrossClassNeighbors::Find(const JobContext& job,
                                                              const Parents& parents, int k) {
  CrossClassNeighbors found;
  found.k_ = k;
  StreamingSearch search(job, parents, found.k_);
  table::Rows block(job.source.schema());
  Progress reading = job.runtime.BeginPhase(Phase::kRead);
  RETURN_IF_ERROR(job.source.Scan({}, [&](const io::Batch& batch) -> absl::Status {
    RETURN_IF_ERROR(reading.Report(static_cast<double>(batch.first_row) / job.source.rows()));
    ASSIGN_OR_RETURN(table::Block labelled,
                     job.class_counts.LabelledOnly({batch.data, batch.first_row}));
    block.Append(std::move(labelled));
    if (block.size() < job.block_rows) return absl::OkStatus();
    RETURN_IF_ERROR(search.SearchBlock(std::exchange(block, table::Rows(job.source.schema()))));
    reading = job.runtime.BeginPhase(Phase::kRead);
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(search.SearchBlock(block));
  std::tie(found.rows_, found.copies_) = search.Nearest();
  return found;
}

std::span<const int64_t> CrossClassNeighbors::Nearest(int64_t parent, int count) const {
  const int64_t* first = &rows_[parent * k_];
  return {first, std::find(first, first + count, kernels::NeighborTable::kNone)};
}

absl::StatusOr<std::vector<NeighborCounts>> CrossClassNeighbors::CountClasses(
    const JobContext& job, const Parents& parents, int count) const {
  std::vector<NeighborCounts> counts(parents.classes.size());
  const RowSet parent_rows(parents.source_rows, job.source.rows());
  job.pool().ForRanges(counts.size(), table::RowsPerTask(count), [&](int64_t begin, int64_t end) {
    for (int64_t parent = begin; parent < end; ++parent) {
      for (const int64_t row : Nearest(parent, count)) {
        const std::optional<int64_t> other = parent_rows.Find(row);
        ++counts[parent].neighbors;
        counts[parent].other_class += !other || parents.classes[*other] != parents.classes[parent];
      }
    }
  });

  Members repeated;
  for (int64_t parent = 0; parent < std::ssize(copies_); ++parent) {
    if (copies_[parent] >= count) repeated.push_back(parent);
  }
  if (repeated.empty() || job.options.ties == Ties::kFirst) return counts;
  ASSIGN_OR_RETURN(const std::vector<Copies> copies, CountCopies(job, parents, repeated));
  for (size_t i = 0; i < repeated.size(); ++i) {
    const auto [rows, of_its_class] = copies[i];
    // A distance between points that differ can still underflow to 0.
    if (rows > count) counts[repeated[i]] = {rows - 1, rows - of_its_class};
  }
  return counts;
}

}  // namespace ballast::resample
