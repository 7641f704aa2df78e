#include "core/resample/neighbors/cross_class_neighbors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"

#include "base/pipeline.h"
#include "base/status_macros.h"
#include "core/resample/methods/sampler.h"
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
  const Members& references;  // The rows of a block that are in their group.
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

// If one class has all the parents, they are first searched among themselves, where each pair is
// compared only once, and are then left out of the blocks.
bool SearchesParentsFirst(const Parents& parents) {
  return parents.growing.size() == 1 &&
         parents.growing.front().members.size() == parents.classes.size();
}

absl::StatusOr<table::Block> WithoutRows(const table::Block& block, const RowSet& rows) {
  std::vector<int32_t> others;
  for (int32_t i = 0, size = block.size(); i < size; ++i) {
    if (!rows.Find(block.RowNumber(i))) others.push_back(i);
  }
  return block.Take(others);
}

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

  absl::Status SearchParents() {
    std::vector<QuerySet*> sets;
    std::vector<double> pairs;
    for (auto& [group, classes] : groups_) {
      sets.push_back(&classes.front());
      pairs.push_back(std::pow(classes.front().members.size(), 2));
    }
    return Search(parents_.points.size(), pairs, [&](int64_t i, const Searcher& searcher) {
      QuerySet& queries = *sets[i];
      ASSIGN_OR_RETURN(queries.nearest,
                       searcher.Find(queries.points.View(queries.keys), k_, queries.code_penalty));
      return absl::OkStatus();
    });
  }

  // Right after SearchParents, returns each parent's `count` nearest parents. Ties go to another
  // row here than in a search within a class, so a list that has one is not settled.
  Buffer<int32_t> NearestParents(int count, const RowSet& parent_rows) const {
    Buffer<int32_t> lists(parents_.points.size() * count);
    ForEachQuery([&](const QuerySet& queries, int64_t query) {
      int32_t* list = &lists[queries.members[query] * count];
      const double* distances = &queries.nearest.distances[query * k_];
      const double* end = distances + count + 1;
      list[0] = -1;
      if (std::adjacent_find(distances, end) != end || !std::isfinite(distances[count])) return;
      for (int i = 0; i < count; ++i) {
        list[i] = *parent_rows.Find(ties_.RowOf(queries.nearest.rows[query * k_ + i]));
      }
    });
    return lists;
  }

  absl::Status SearchBlock(const table::Rows& block) {
    if (block.size() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const PointSet points, parents_.space.Place(job_, block));
    const Buffer<int64_t> keys = KeysOf(block);
    // A table without groups is one group, whose members need not be listed.
    const bool is_whole = points.groups.empty() && !points.embedding;
    const std::vector<Members> groups =
        is_whole ? std::vector<Members>(1) : SplitBy(points.AllMembers(), points.groups);

    std::vector<GroupSearch> searches;
    std::vector<double> pairs;
    for (const Members& members : groups) {
      const auto group = groups_.find(GroupOf(points, members));
      if (group == groups_.end()) continue;
      for (QuerySet& queries : group->second) {
        searches.push_back({queries, members});
        pairs.push_back(1.0 * queries.members.size() * (is_whole ? keys.size() : members.size()));
      }
    }
    return Search(block.size(), pairs, [&](int64_t i, const Searcher& searcher) {
      const auto merge = [&](kernels::Points references, std::span<const int64_t> row_numbers) {
        QuerySet& queries = searches[i].queries;
        references.row_numbers = row_numbers;
        return searcher.Merge(queries.points.View(queries.keys), references, k_,
                              queries.code_penalty, queries.nearest);
      };
      if (is_whole) return merge(points.View(), keys);
      const Members& members = searches[i].references;
      Buffer<int64_t> their_keys(members.size());
      std::ranges::transform(members, their_keys.begin(), [&](int64_t at) { return keys[at]; });
      return merge(Subset(points, members, job_.pool()).View(), their_keys);
    });
  }

  // As CrossClassNeighbors holds them: the nearest rows, and how many of them are copies.
  std::pair<Buffer<int64_t>, std::vector<int32_t>> Nearest() const {
    constexpr int64_t kNone = kernels::NeighborTable::kNone;
    Buffer<int64_t> rows(parents_.points.size() * k_);
    job_.pool().ForRanges(rows.size(), table::RowsPerTask(1), [&](int64_t begin, int64_t end) {
      std::fill(rows.begin() + begin, rows.begin() + end, kNone);
    });
    std::vector<int32_t> copies(parents_.points.size());
    ForEachQuery([&](const QuerySet& queries, int64_t query) {
      const int64_t parent = queries.members[query];
      for (int i = 0; i < k_; ++i) {
        const int64_t key = queries.nearest.rows[query * k_ + i];
        if (key != kNone) rows[parent * k_ + i] = ties_.RowOf(key);
        copies[parent] += queries.nearest.distances[query * k_ + i] == 0;
      }
    });
    return {std::move(rows), std::move(copies)};
  }

 private:
  // Calls `function` concurrently for each query that has been searched for.
  template <typename Function>
  void ForEachQuery(const Function& function) const {
    for (const auto& [group, classes] : groups_) {
      for (const QuerySet& queries : classes) {
        const auto each = [&](int64_t begin, int64_t end) {
          for (int64_t query = begin; query < end; ++query) function(queries, query);
        };
        job_.pool().ForRanges(queries.nearest.rows.size() / k_, table::RowsPerTask(k_), each);
      }
    }
  }

  Buffer<int64_t> KeysOf(const table::Rows& rows) const {
    Buffer<int64_t> keys(rows.size());
    job_.pool().ForRanges(rows.blocks().size(), 1, [&](int64_t b, int64_t /*end*/) {
      const table::Block& block = rows.blocks()[b];
      for (int64_t i = 0, size = block.size(); i < size; ++i) {
        keys[rows.start(b) + i] = ties_.Key(block.RowNumber(i));
      }
    });
    return keys;
  }

  // Leases a device for the searches among so many `rows`, as SearchBatch takes them.
  absl::Status Search(int64_t rows, std::span<const double> pairs,
                      const std::function<absl::Status(int64_t, const Searcher&)>& search) {
    searched_rows_ += rows;
    if (pairs.empty()) return absl::OkStatus();
    // The demand counts the operations of all blocks, since the first lease settles the device.
    const double all = job_.class_counts.labelled_rows();
    const double held = parents_.points.size();
    const double width = parents_.points.Width();
    const DeviceDemand demand = SearchDemand(held * all, held + rows, width, k_);
    ASSIGN_OR_RETURN(const DeviceLease lease, DeviceLease::Take(job_.runtime, demand));
    return SearchBatch(*lease.context, pairs, width,
                       lease.progress.Part((searched_rows_ - rows) / all, searched_rows_ / all),
                       search);
  }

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
  const bool parents_first = SearchesParentsFirst(parents);
  const int within = job.options.k;
  const bool links = parents_first && within <= k && !SamplerOf(job.options).neighbors_of_any_class;
  found.k_ = links ? std::max(k, within + 1) : k;  // One more shows a tie for the last place.
  StreamingSearch search(job, parents, found.k_);
  const RowSet parent_rows(parents.source_rows, job.source.rows());
  if (parents_first) RETURN_IF_ERROR(search.SearchParents());
  if (links) found.within_class_ = search.NearestParents(within, parent_rows);

  table::Rows block(job.source.schema());
  Progress reading = job.runtime.BeginPhase(Phase::kRead);
  const auto append = [&](const table::Block& rows) -> absl::Status {
    RETURN_IF_ERROR(reading.Report(static_cast<double>(rows.first_row) / job.source.rows()));
    block.Append(rows);
    if (block.size() < job.block_rows) return absl::OkStatus();
    RETURN_IF_ERROR(search.SearchBlock(std::exchange(block, table::Rows(job.source.schema()))));
    reading = job.runtime.BeginPhase(Phase::kRead);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(job.source.Map({}, [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    table::Block rows = {batch.data, batch.first_row};
    if (parents_first) {
      ASSIGN_OR_RETURN(rows, WithoutRows(rows, parent_rows));
    }
    ASSIGN_OR_RETURN(rows, job.class_counts.LabelledOnly(rows));
    return [&append, rows = std::move(rows)] { return append(rows); };
  }));
  RETURN_IF_ERROR(search.SearchBlock(block));
  std::tie(found.rows_, found.copies_) = search.Nearest();
  return found;
}

std::vector<bool> CrossClassNeighbors::LinkWithinClass(std::vector<bool> wanted,
                                                       NeighborLists& lists,
                                                       ThreadPool& pool) const {
  if (within_class_.empty()) return wanted;
  const int64_t count = within_class_.size() / wanted.size();
  pool.ForRanges(wanted.size(), table::RowsPerTask(count), [&](int64_t begin, int64_t end) {
    for (int64_t parent = begin; parent < end; ++parent) {
      if (!wanted[parent] || within_class_[parent * count] < 0) continue;
      for (int i = 0; i < count; ++i) lists.Append(parent, within_class_[parent * count + i]);
    }
  });
  for (size_t parent = 0; parent < wanted.size(); ++parent) {
    if (within_class_[parent * count] >= 0) wanted[parent] = false;
  }
  return wanted;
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
