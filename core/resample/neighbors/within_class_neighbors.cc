#include "core/resample/neighbors/within_class_neighbors.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/status_macros.h"
#include "core/resample/neighbors/batched_search.h"
#include "core/resample/neighbors/device_lease.h"
#include "kernels/neighbors/search.h"

namespace ballast::resample {
namespace {

// One pool's search.
struct Task {
  // A search of every member shares the work on each pair, so it is worth it for most of them too.
  bool searches_all() const { return wanted.size() > (pool->members.size() + 1) / 2; }

  const SearchPool* pool;
  std::vector<int64_t> wanted;  // Places among the pool's members.
};

// The table's rows are places among the pool's members.
absl::StatusOr<kernels::NeighborTable> Search(const Searcher& searcher, const PointSet& points,
                                              const Task& task, int most, ThreadPool& pool) {
  const auto& [places, penalty] = *task.pool;
  const int k = std::min<int64_t>(most, std::ssize(places) - 1);
  const Subset members(points, places, pool);
  if (task.searches_all()) return searcher.Find(members.View(), k, penalty);
  Members wanted = task.wanted;
  for (int64_t& place : wanted) place = places[place];
  const Subset queries(points, wanted, pool);
  kernels::NeighborTable table;
  RETURN_IF_ERROR(searcher.Merge(queries.View(task.wanted), members.View(), k, penalty, table));
  return table;
}

void Deliver(const Task& task, const kernels::NeighborTable& found, ThreadPool& pool,
             const NeighborSink& sink) {
  const Members& members = task.pool->members;
  pool.ForRanges(task.wanted.size(), table::RowsPerTask(found.k), [&](int64_t begin, int64_t end) {
    std::vector<int64_t> neighbors;
    for (int64_t i = begin; i < end; ++i) {
      neighbors.clear();
      const int64_t query = task.searches_all() ? task.wanted[i] : i;
      for (const int64_t place : found.Of(query)) {
        if (place != kernels::NeighborTable::kNone) neighbors.push_back(members[place]);
      }
      sink(members[task.wanted[i]], neighbors, found.distances[(query + 1) * found.k - 1]);
    }
  });
}

}  // namespace

absl::Status SearchPools(Runtime& runtime, const PointSet& points,
                         std::span<const SearchPool> pools, const std::vector<bool>& wanted, int k,
                         const NeighborSink& sink) {
  std::vector<Task> tasks;
  std::vector<double> pairs;
  size_t largest = 0;
  for (const SearchPool& pool : pools) {
    Task task = {.pool = &pool};
    for (size_t place = 0; place < pool.members.size(); ++place) {
      if (wanted[pool.members[place]]) task.wanted.push_back(place);
    }
    if (task.wanted.empty() || pool.members.size() < 2) continue;
    pairs.push_back(static_cast<double>(task.wanted.size()) * pool.members.size());
    largest = std::max(largest, pool.members.size());
    tasks.push_back(std::move(task));
  }
  if (tasks.empty()) return absl::OkStatus();

  const DeviceDemand demand =
      SearchDemand(std::reduce(pairs.begin(), pairs.end()), largest, points.Width(), k);
  ASSIGN_OR_RETURN(const DeviceLease lease, DeviceLease::Take(runtime, demand));
  const auto search = [&](int64_t i, const Searcher& searcher) -> absl::Status {
    ASSIGN_OR_RETURN(const auto found, Search(searcher, points, tasks[i], k, runtime.pool()));
    Deliver(tasks[i], found, runtime.pool(), sink);
    return absl::OkStatus();
  };
  return SearchBatch(*lease.context, pairs, points.Width(), lease.progress, search);
}

}  // namespace ballast::resample
