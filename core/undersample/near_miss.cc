// NearMiss ranks the rows of each larger class by their mean distance to k rows of the smallest.
// It holds the smallest class, and reads the others in blocks. Of those it remembers only the best
// so far, so its memory follows the rows that are kept.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/neighbors/batched_search.h"
#include "core/resample/neighbors/device_lease.h"
#include "core/resample/neighbors/tie_order.h"
#include "core/resample/parents.h"
#include "core/table/messages.h"
#include "core/undersample/farthest.h"
#include "core/undersample/selection.h"

namespace ballast::undersample {
namespace {

using resample::Members;
using resample::PointSet;
using resample::Subset;

constexpr double kUnranked = std::numeric_limits<double>::infinity();
// Points that are numbered from here share no number with a key of the TieOrder.
constexpr int64_t kBeyondKeys = int64_t{1} << 62;

// A row's score, of which less is better, and its key in the TieOrder.
using Rank = std::pair<double, int64_t>;

// Keeps the best of the rows that it is offered, in the order in which they came.
class BestRows {
 public:
  explicit BestRows(int64_t count) : count_(count) {}

  void Offer(const Rank& rank) {
    if (count_ == 0 || rank > worst_) return;
    ranks_.push_back(rank);
    if (std::ssize(ranks_) >= 2 * count_) Trim();
  }

  std::vector<int64_t> Finish(const resample::TieOrder& ties) && {
    Trim();
    std::vector<int64_t> rows;
    rows.reserve(ranks_.size());
    for (const Rank& rank : ranks_) rows.push_back(ties.RowOf(rank.second));
    return rows;
  }

 private:
  void Trim() {
    if (std::ssize(ranks_) <= count_) return;
    ThrowIfCancelled();
    std::vector<Rank> copy = ranks_;
    std::ranges::nth_element(copy, copy.begin() + count_ - 1);
    worst_ = copy[count_ - 1];
    std::erase_if(ranks_, [&](const Rank& rank) { return rank > worst_; });
  }

  int64_t count_;
  Rank worst_ = {kUnranked, std::numeric_limits<int64_t>::max()};
  std::vector<Rank> ranks_;
};

// Some rows of the classes that shrink.
struct PlacedBlock {
  PointSet points;
  Buffer<int32_t> classes;
  Buffer<int64_t> keys;  // In the TieOrder.
};

// The rows of the smallest class in one group.
struct MinorityGroup {
  Subset points;
  std::optional<FarthestSearch> farthest;  // For variant 2.
  // For variant 3, this has their nearest rows so far in each class.
  absl::flat_hash_map<int32_t, kernels::NeighborTable> nearest;
};

// One search, between some rows of a block and the smallest class's rows in their group.
struct BlockSearch {
  Members members;
  MinorityGroup* group;
};

class NearMiss {
 public:
  NearMiss(const Job& job, const resample::Parents& minority)
      : job_(job),
        pool_(job.shared.pool()),
        minority_(minority),
        ties_(job.shared),
        penalty_(resample::CodePenalty(minority.points, minority.points.AllMembers(), pool_)) {
    for (int c = 0; c < job.classes().size(); ++c) {
      best_.emplace_back(job.targets[c]);
      if (job.Shrinks(c)) shrinking_rows_ += job.classes().counts[c];
    }
  }

  // Returns, for each class that shrinks, the rows that it keeps in ascending order.
  absl::StatusOr<std::vector<std::vector<int64_t>>> Run() && {
    RETURN_IF_ERROR(SplitMinority());
    if (job_.options.variant == 3) {
      RETURN_IF_ERROR(ForEachBlock(&NearMiss::FindCandidates));
      ListCandidates();
    }
    RETURN_IF_ERROR(ForEachBlock(&NearMiss::Score));
    std::vector<std::vector<int64_t>> kept;
    kept.reserve(best_.size());
    for (BestRows& best : best_) kept.push_back(std::move(best).Finish(ties_));
    return kept;
  }

 private:
  static int32_t GroupOf(const PointSet& points, const Members& members) {
    return points.groups.empty() ? 0 : points.groups[members.front()];
  }

  absl::Status SplitMinority() {
    const PointSet& points = minority_.points;
    const std::vector<Members> parts = resample::SplitBy(points.AllMembers(), points.groups);
    groups_.reserve(parts.size());
    for (const Members& members : parts) {
      group_places_[GroupOf(points, members)] = groups_.size();
      MinorityGroup& group = groups_.emplace_back(MinorityGroup{Subset(points, members, pool_)});
      if (job_.options.variant != 2) continue;
      ASSIGN_OR_RETURN(group.farthest,
                       FarthestSearch::Create(group.points.View(), penalty_, pool_));
    }
    return absl::OkStatus();
  }

  bool IsWanted(int32_t c, int64_t row) const {
    return job_.Shrinks(c) && (!candidates_ || std::ranges::binary_search(*candidates_, row));
  }

  // Scans the source, and passes on the rows that are wanted in large blocks.
  absl::Status ForEachBlock(absl::Status (NearMiss::*search)(const PlacedBlock&)) {
    const resample::JobContext& shared = job_.shared;
    table::Rows rows(shared.source.schema());
    Buffer<int32_t> classes;
    searched_rows_ = 0;
    const auto flush = [&]() -> absl::Status {
      if (rows.size() == 0) return absl::OkStatus();
      ASSIGN_OR_RETURN(PointSet points, minority_.space.Place(shared, rows));
      Buffer<int64_t> keys = resample::SourceRowsOf(rows);
      rows = table::Rows(shared.source.schema());
      pool_.ForRanges(keys.size(), table::RowsPerTask(1), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) keys[i] = ties_.Key(keys[i]);
      });
      return (this->*search)({std::move(points), std::exchange(classes, {}), std::move(keys)});
    };

    Progress reading = shared.runtime.BeginPhase(Phase::kRead);
    const auto pick = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
      const table::Block whole = {batch.data, batch.first_row};
      ASSIGN_OR_RETURN(Buffer<int32_t> codes, job_.classes().Of(whole));
      std::vector<int32_t> positions;
      for (int32_t i = 0; i < std::ssize(codes); ++i) {
        if (!IsWanted(codes[i], batch.first_row + i)) continue;
        codes[positions.size()] = codes[i];
        positions.push_back(i);
      }
      codes.resize(positions.size());
      ASSIGN_OR_RETURN(table::Block block, whole.Take(positions));
      return [&, block = std::move(block), codes = std::move(codes)]() mutable -> absl::Status {
        RETURN_IF_ERROR(reading.Report(1.0 * block.first_row / shared.source.rows()));
        rows.Append(std::move(block));
        classes.insert(classes.end(), codes.begin(), codes.end());
        if (rows.size() < shared.block_rows) return absl::OkStatus();
        RETURN_IF_ERROR(flush());
        reading = shared.runtime.BeginPhase(Phase::kRead);
        return absl::OkStatus();
      };
    };
    RETURN_IF_ERROR(shared.source.Map({}, pick));
    return flush();
  }

  // Returns a search for each group of the block that has rows of the smallest class.
  std::vector<BlockSearch> SearchesOf(const PlacedBlock& block) {
    std::vector<BlockSearch> searches;
    for (Members& members : resample::SplitBy(block.points.AllMembers(), block.points.groups)) {
      const auto place = group_places_.find(GroupOf(block.points, members));
      if (place == group_places_.end()) continue;
      searches.push_back({std::move(members), &groups_[place->second]});
    }
    return searches;
  }

  // Leases a device, and calls `run` for each of the searches, perhaps concurrently.
  absl::Status RunSearches(
      const PlacedBlock& block, const std::vector<BlockSearch>& searches, int k,
      const std::function<absl::Status(const BlockSearch&, const resample::Searcher&)>& run) {
    const double before = std::exchange(searched_rows_, searched_rows_ + block.points.size());
    if (searches.empty()) return absl::OkStatus();
    std::vector<double> pairs;
    pairs.reserve(searches.size());
    for (const BlockSearch& search : searches) {
      pairs.push_back(1.0 * search.members.size() * search.group->points.View().size());
    }
    // The demand counts the operations of all blocks, since the first lease settles the device.
    const double held = minority_.points.size();
    const double width = block.points.Width();
    ASSIGN_OR_RETURN(
        const resample::DeviceLease lease,
        resample::DeviceLease::Take(
            job_.shared.runtime,
            resample::SearchDemand(held * shrinking_rows_, held + block.points.size(), width, k)));
    const double all = candidates_ ? candidates_->size() : shrinking_rows_;
    return resample::SearchBatch(
        *lease.context, pairs, width, lease.progress.Part(before / all, searched_rows_ / all),
        [&](int64_t i, const resample::Searcher& searcher) { return run(searches[i], searcher); });
  }

  absl::Status FindCandidates(const PlacedBlock& block) {
    std::vector<BlockSearch> searches;
    for (BlockSearch& search : SearchesOf(block)) {
      for (Members& members : resample::SplitBy(std::move(search.members), block.classes)) {
        search.group->nearest.try_emplace(block.classes[members.front()]);
        searches.push_back({std::move(members), search.group});
      }
    }
    const int m = job_.options.m;
    return RunSearches(
        block, searches, m, [&](const BlockSearch& search, const resample::Searcher& searcher) {
          std::vector<int64_t> keys;
          keys.reserve(search.members.size());
          for (const int64_t member : search.members) keys.push_back(block.keys[member]);
          kernels::Points queries = search.group->points.View();
          queries.first_row = kBeyondKeys;
          return searcher.Merge(queries, Subset(block.points, search.members, pool_).View(keys), m,
                                penalty_,
                                search.group->nearest.at(block.classes[search.members.front()]));
        });
  }

  void ListCandidates() {
    std::vector<int64_t>& rows = candidates_.emplace();
    for (MinorityGroup& group : groups_) {
      for (const auto& [c, table] : std::exchange(group.nearest, {})) {
        for (const int64_t key : table.rows) {
          if (key != kernels::NeighborTable::kNone) rows.push_back(ties_.RowOf(key));
        }
      }
    }
    CancellableSort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
  }

  // Returns the squared distances by which the rows of a search are ranked.
  absl::StatusOr<kernels::NeighborTable> Measure(const PlacedBlock& block,
                                                 const BlockSearch& search,
                                                 const resample::Searcher& searcher) const {
    const kernels::Points references = search.group->points.View();
    const int k = std::min<int64_t>(job_.options.k, references.size());
    const Subset rows(block.points, search.members, pool_);
    if (search.group->farthest)
      return search.group->farthest->Find(searcher, rows.View(), k, pool_);
    kernels::Points queries = rows.View();
    queries.first_row = references.size();  // So that none is taken for a reference itself.
    kernels::NeighborTable table;
    RETURN_IF_ERROR(searcher.Merge(queries, references, k, penalty_, table));
    return table;
  }

  absl::Status Score(const PlacedBlock& block) {
    std::vector<double> scores(block.points.size(), kUnranked);
    const double sign = job_.options.variant == 3 ? -1 : 1;
    const auto score = [&](const BlockSearch& search,
                           const resample::Searcher& searcher) -> absl::Status {
      ASSIGN_OR_RETURN(const kernels::NeighborTable found, Measure(block, search, searcher));
      const int k = found.k;
      pool_.ForRanges(search.members.size(), table::RowsPerTask(k), [&](int64_t row, int64_t end) {
        for (; row < end; ++row) {
          double sum = 0;
          for (int i = 0; i < k; ++i) sum += std::sqrt(found.distances[row * k + i]);
          scores[search.members[row]] = sign * sum / k;
        }
      });
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(RunSearches(block, SearchesOf(block), job_.options.k, score));
    for (size_t i = 0; i < scores.size(); ++i) {
      best_[block.classes[i]].Offer({scores[i], block.keys[i]});
    }
    return absl::OkStatus();
  }

  const Job& job_;
  ThreadPool& pool_;
  const resample::Parents& minority_;
  const resample::TieOrder ties_;
  const double penalty_;
  std::vector<MinorityGroup> groups_;
  absl::flat_hash_map<int32_t, size_t> group_places_;
  std::optional<std::vector<int64_t>> candidates_;  // Those of variant 3, in ascending order.
  std::vector<BestRows> best_;                      // For each class.
  int64_t shrinking_rows_ = 0;
  int64_t searched_rows_ = 0;  // In the present scan.
};

// Keeps the listed rows, and all those that are not of a class that shrinks.
struct ListMarker {
  absl::StatusOr<resample::KeepBitmap> Mark(Window window, const Progress& progress) const {
    resample::KeepBitmap::Builder kept(window.size());
    const auto drop = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
      ASSIGN_OR_RETURN(Buffer<int32_t> codes, ClassesOfLabels(classes, batch));
      return [&, first = batch.first_row - window.begin, codes = std::move(codes)] {
        for (int64_t i = 0; i < std::ssize(codes); ++i) {
          if (codes[i] != table::kMissing) kept.Set(first + i, shrinks[codes[i]] == 0);
        }
        return absl::OkStatus();
      };
    };
    RETURN_IF_ERROR(source->Map({.columns = std::vector{classes.column},
                                 .begin_row = window.begin,
                                 .end_row = window.end,
                                 .progress = progress},
                                drop));
    for (const std::vector<int64_t>& list : rows) {
      for (auto row = std::ranges::lower_bound(list, window.begin);
           row != list.end() && *row < window.end; ++row) {
        kept.Set(*row - window.begin, true);
      }
    }
    return std::move(kept).Finish();
  }

  std::shared_ptr<const io::Source> source;
  table::Classes classes;
  // These two have an entry for each class.
  std::vector<uint8_t> shrinks;
  std::vector<std::vector<int64_t>> rows;
};

}  // namespace

absl::StatusOr<Selection> SelectNearMisses(const Job& job) {
  const table::Classes& classes = job.classes();
  Runtime& runtime = job.shared.runtime;
  ASSIGN_OR_RETURN(resample::Parents minority, resample::Parents::Collect(job.shared));
  RETURN_IF_ERROR(minority.Place(job.shared));
  minority.rows = table::Rows(job.shared.source.schema());
  if (const int64_t rows = minority.points.size(); rows < job.options.k) {
    runtime.Warn(absl::StrCat("class ", Quoted(classes.names[minority.classes.front()]),
                              " has only ", table::Count(rows, "row"), ", so k is ", rows,
                              " instead of ", job.options.k));
  }

  const auto marker =
      std::make_shared<ListMarker>(ListMarker{job.shared.class_counts.source, classes});
  ASSIGN_OR_RETURN(marker->rows, NearMiss(job, minority).Run());
  Selection selection = {.mark = std::bind_front(&ListMarker::Mark, marker)};
  for (int c = 0; c < classes.size(); ++c) {
    const int64_t kept = marker->rows[c].size();
    marker->shrinks.push_back(job.Shrinks(c));
    selection.removed.push_back(job.Shrinks(c) ? classes.counts[c] - kept : 0);
    selection.memory_bytes += kept * int64_t{sizeof(int64_t)};
    if (!job.Shrinks(c) || kept == job.targets[c]) continue;
    runtime.Warn(absl::StrCat("class ", Quoted(classes.names[c]), " has only ",
                              table::Count(kept, "candidate"), ", so it keeps fewer than ",
                              job.targets[c], " rows; raise `m` to find more"));
  }
  return selection;
}

}  // namespace ballast::undersample
