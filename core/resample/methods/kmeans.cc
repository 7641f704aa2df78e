#include "core/resample/methods/kmeans.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "base/status_macros.h"
#include "core/resample/neighbors/device_lease.h"
#include "core/table/features/statistics.h"
#include "kernels/neighbors/search.h"

namespace ballast::resample {
namespace {

// The rounds end once at most this share of the points changes cluster.
constexpr double kSettledShare = 1e-3;
constexpr double kSeedingShare = 0.2;  // Of the progress.

// Each point's nearest centre so far.
class Assignment {
 public:
  Assignment(kernels::Context& context, const PointSet& points, double code_penalty)
      : context_(context), points_(points), code_penalty_(code_penalty) {}

  absl::Status Add(kernels::Points centres, const Progress& progress) {
    // Numbered after the points, so that none is taken for a point itself.
    centres.first_row = points_.size() + centres_;
    centres_ += centres.size();
    return kernels::MergeNeighbors(context_, points_.View(), centres,
                                   {.k = 1, .code_penalty = code_penalty_, .progress = progress},
                                   nearest_);
  }

  const Buffer<double>& squared_distances() const { return nearest_.distances; }

  // A point whose distances all overflow may have no nearest, and joins the last.
  Buffer<int32_t> Clusters() const {
    Buffer<int32_t> clusters(points_.size());
    for (size_t i = 0; i < clusters.size(); ++i) {
      clusters[i] = std::min(nearest_.rows[i] - points_.size(), centres_ - 1);
    }
    return clusters;
  }

 private:
  kernels::Context& context_;
  const PointSet& points_;
  double code_penalty_;
  int64_t centres_ = 0;
  kernels::NeighborTable nearest_;
};

// A position drawn in proportion to its weight, unless all are 0.
std::optional<int64_t> DrawByWeight(const Buffer<double>& weights, const Draw& draw) {
  const double target = draw.Fraction() * std::accumulate(weights.begin(), weights.end(), 0.0);
  double sum = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    sum += weights[i];
    if (weights[i] > 0 && sum >= target) return i;
  }
  return std::nullopt;
}

absl::StatusOr<Buffer<int32_t>> Seed(Assignment assignment, const PointSet& points, int clusters,
                                     const Random& random, ThreadPool& pool,
                                     const Progress& progress) {
  ProgressShares shares(progress, clusters);
  std::optional<int64_t> next = random.At(Purpose::kCentre, 0).Below(points.size());
  for (int c = 1; next && c <= clusters; ++c) {
    RETURN_IF_ERROR(assignment.Add(Subset(points, {*next}, pool).View(), shares.Next(1)));
    next = DrawByWeight(assignment.squared_distances(), random.At(Purpose::kCentre, c));
  }
  return assignment.Clusters();
}

// Of several, the one that gets there first.
int32_t CommonestCode(const kernels::Points& points, int column) {
  absl::flat_hash_map<int32_t, int64_t> counts;
  int32_t commonest = 0;
  int64_t most = 0;
  for (int64_t i = 0; i < points.size(); ++i) {
    const int32_t code = points.codes[i * points.code_columns + column];
    if (const int64_t count = ++counts[code]; count > most) {
      most = count;
      commonest = code;
    }
  }
  return commonest;
}

// The centres of the clusters that have points, by ascending cluster.
PointSet Centres(const PointSet& points, const Buffer<int32_t>& clusters, ThreadPool& pool) {
  std::vector<Members> parts = SplitBy(points.AllMembers(), clusters);
  std::ranges::sort(parts, {}, [&](const Members& members) { return clusters[members.front()]; });
  PointSet centres = {.code_columns = points.code_columns};
  Buffer<double> means;
  Buffer<int32_t> columns;
  Buffer<int64_t> starts(1, 0);
  for (const Members& members : parts) {
    const Subset cluster(points, members, pool);
    for (const table::ColumnStatistics& column :
         table::Summarize(cluster.View().values, table::Medians::kWhereMissing, pool)) {
      means.push_back(column.mean);
      columns.push_back(column.column);
    }
    starts.push_back(means.size());
    for (int c = 0; c < points.code_columns; ++c) {
      centres.codes.push_back(CommonestCode(cluster.View(), c));
    }
  }
  const int64_t width = points.values.columns();
  centres.values =
      points.values.view().sparse()
          ? table::Matrix(std::move(means), std::move(columns), std::move(starts), width)
          : table::Matrix(std::move(means), parts.size(), width);
  return centres;
}

}  // namespace

absl::StatusOr<Buffer<int32_t>> KMeans(kernels::Context& context, const PointSet& points,
                                       double code_penalty, int clusters, const Random& random,
                                       const Progress& progress) {
  ASSIGN_OR_RETURN(Buffer<int32_t> assigned,
                   Seed({context, points, code_penalty}, points, clusters, random, context.pool(),
                        progress.Part(0, kSeedingShare)));
  ProgressShares shares(progress.Part(kSeedingShare, 1), kMaxKMeansRounds);
  for (int round = 0; round < kMaxKMeansRounds; ++round) {
    Assignment assignment(context, points, code_penalty);
    RETURN_IF_ERROR(
        assignment.Add(Centres(points, assigned, context.pool()).View(), shares.Next(1)));
    const Buffer<int32_t> before = std::exchange(assigned, assignment.Clusters());
    const int64_t moved = std::inner_product(before.begin(), before.end(), assigned.begin(),
                                             int64_t{0}, std::plus(), std::not_equal_to());
    if (moved <= kSettledShare * points.size()) break;
  }
  return assigned;
}

}  // namespace ballast::resample
