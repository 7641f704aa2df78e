#include "core/oversample/search/pools.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "core/oversample/search/lease.h"
#include "kernels/neighbors/search.h"

namespace ballast::oversample {
namespace {

// One pool's search.
struct Task {
  // A search of every member shares the work on each pair, so it is worth it for most of them too.
  bool searches_all() const { return 2 * wanted.size() > pool->members.size(); }
  double pairs() const { return static_cast<double>(wanted.size()) * pool->members.size(); }

  const Pool* pool;
  std::vector<int64_t> wanted;  // Places among the pool's members.
};

// The table's rows are places among the pool's members.
absl::StatusOr<kernels::NeighborTable> Search(kernels::Context& context, const PointSet& points,
                                              const Task& task,
                                              const kernels::SearchOptions& options) {
  const Subset members(points, task.pool->members, context.pool());
  if (task.searches_all()) return kernels::FindNeighbors(context, members.View(), options);
  Members wanted = task.wanted;
  for (int64_t& place : wanted) place = task.pool->members[place];
  const Subset queries(points, wanted, context.pool());
  kernels::NeighborTable table;
  RETURN_IF_ERROR(
      kernels::MergeNeighbors(context, queries.View(task.wanted), members.View(), options, table));
  return table;
}

void Deliver(const Task& task, const kernels::NeighborTable& found, ThreadPool& pool,
             const NeighborSink& sink) {
  const Members& members = task.pool->members;
  pool.ForRanges(task.wanted.size(), table::RowsPerTask(found.k), [&](int64_t begin, int64_t end) {
    std::vector<int64_t> neighbors;
    for (int64_t i = begin; i < end; ++i) {
      neighbors.clear();
      for (const int64_t place : found.Of(task.searches_all() ? task.wanted[i] : i)) {
        if (place != kernels::NeighborTable::kNone) neighbors.push_back(members[place]);
      }
      sink(members[task.wanted[i]], neighbors);
    }
  });
}

}  // namespace

absl::Status SearchPools(Runtime& runtime, const PointSet& points, std::span<const Pool> pools,
                         const std::vector<bool>& wanted, int k, const NeighborSink& sink) {
  std::vector<Task> tasks;
  double pairs = 0;
  size_t largest = 0;
  for (const Pool& pool : pools) {
    Task task = {.pool = &pool};
    for (size_t place = 0; place < pool.members.size(); ++place) {
      if (wanted[pool.members[place]]) task.wanted.push_back(place);
    }
    if (task.wanted.empty() || pool.members.size() < 2) continue;
    pairs += task.pairs();
    largest = std::max(largest, pool.members.size());
    tasks.push_back(std::move(task));
  }
  if (tasks.empty()) return absl::OkStatus();

  ASSIGN_OR_RETURN(const Lease lease,
                   Lease::Take(runtime, SearchDemand(pairs, largest, points.Width(), k)));
  ProgressShares shares(lease.progress, pairs);
  for (const Task& task : tasks) {
    const kernels::SearchOptions options = {
        .k = static_cast<int>(std::min<int64_t>(k, task.pool->members.size() - 1)),
        .code_penalty = task.pool->code_penalty,
        .progress = shares.Next(task.pairs())};
    ASSIGN_OR_RETURN(const auto found, Search(*lease.context, points, task, options));
    Deliver(task, found, runtime.pool(), sink);
  }
  return absl::OkStatus();
}

}  // namespace ballast::oversample
