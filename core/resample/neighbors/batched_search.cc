#include "core/resample/neighbors/batched_search.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/status_macros.h"
#include "core/resample/neighbors/device_lease.h"
#include "core/resample/neighbors/host_points.h"
#include "core/resample/neighbors/spread_search.h"
#include "kernels/neighbors/definition.h"

namespace ballast::resample {
namespace {

constexpr double kSmallOperations = 1 << 18;
// So few pairs fill only a corner of a device's tile, and so count as small with wider points too.
constexpr double kFewPairs = 1024;
constexpr double kSmallOperationsOfFewPairs = 1 << 22;
constexpr int64_t kManySearches = 32;
constexpr int64_t kSearchesPerReport = 1024;

void MergeOnHost(const kernels::Points& queries, const kernels::Points& references, int k,
                 double code_penalty, kernels::NeighborTable& table) {
  table.k = k;
  table.rows.resize(queries.size() * k, kernels::kNoRow);
  table.distances.resize(queries.size() * k, kernels::kInfinity);
  const HostPoints from(queries);
  const HostPoints among(references);
  std::vector<kernels::Neighbor> heap(k);
  for (int64_t query = 0; query < queries.size(); ++query) {
    int64_t* rows = &table.rows[query * k];
    double* distances = &table.distances[query * k];
    // A list with the farthest first is a heap.
    for (int i = 0; i < k; ++i) heap[k - 1 - i] = {distances[i], rows[i]};
    for (int64_t other = 0; other < references.size(); ++other) {
      if (references.RowNumber(other) == queries.RowNumber(query)) continue;
      const double distance = from.SquaredDistance(query, among, other, code_penalty);
      kernels::Offer(heap.data(), k, {distance, references.RowNumber(other)});
    }
    kernels::SortHeap(heap.data(), k);
    for (int i = 0; i < k; ++i) {
      rows[i] = heap[i].row;
      distances[i] = heap[i].distance;
    }
  }
}

}  // namespace

absl::StatusOr<kernels::NeighborTable> Searcher::Find(const kernels::Points& points, int k,
                                                      double code_penalty) const {
  if (context_ != nullptr) {
    return SpreadFindNeighbors(*context_, points, {k, code_penalty, progress_});
  }
  kernels::NeighborTable table;
  MergeOnHost(points, points, k, code_penalty, table);
  return table;
}

absl::Status Searcher::Merge(const kernels::Points& queries, const kernels::Points& references,
                             int k, double code_penalty, kernels::NeighborTable& table) const {
  if (context_ != nullptr) {
    return SpreadMergeNeighbors(*context_, queries, references, {k, code_penalty, progress_},
                                table);
  }
  MergeOnHost(queries, references, k, code_penalty, table);
  return absl::OkStatus();
}

absl::Status SearchBatch(kernels::Context& context, std::span<const double> pairs, double width,
                         const Progress& progress,
                         const std::function<absl::Status(int64_t, const Searcher&)>& search) {
  const auto is_small = [width](double count) {
    return count * (width + 1) <=
           (count <= kFewPairs ? kSmallOperationsOfFewPairs : kSmallOperations);
  };
  const bool uses_host = std::ranges::count_if(pairs, is_small) >= kManySearches;
  ProgressShares shares(progress, std::reduce(pairs.begin(), pairs.end()));
  std::vector<int64_t> on_host;
  for (int64_t i = 0; i < std::ssize(pairs); ++i) {
    if (uses_host && is_small(pairs[i])) {
      on_host.push_back(i);
    } else {
      RETURN_IF_ERROR(search(i, {&context, shares.Next(pairs[i])}));
    }
  }
  const Progress rest = shares.Rest();
  const int64_t count = on_host.size();
  return context.pool().ForEach(count, [&](int64_t i) {
    if (i % kSearchesPerReport == 0) RETURN_IF_ERROR(rest.Report(static_cast<double>(i) / count));
    return search(on_host[i], {nullptr, rest});
  });
}

}  // namespace ballast::resample
