#include "core/resample/methods/kmeans.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "core/resample/methods/kmeans_centres.h"
#include "core/resample/methods/kmeans_margins.h"
#include "core/resample/neighbors/device_lease.h"
#include "kernels/neighbors/few_points.h"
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
      : context_(context),
        points_(points.View()),
        code_penalty_(code_penalty),
        clusters_(points.size(), 0),
        distances_(points.size()),
        margins_(points_, code_penalty) {}

  // Replaces the centres. Returns how many points have changed cluster. The distances are then of
  // no use.
  absl::StatusOr<int64_t> Replace(PointSet centres, const Progress& progress) {
    if (!kernels::FewPoints::Suits(centres.View())) {
      centres_ = 0;
      return Add(centres.View(), progress);
    }
    RETURN_IF_ERROR(progress.Report(0));
    centres_ = centres.size();
    return margins_.Assign(std::move(centres), clusters_, context_.pool());
  }

  // Numbers the centres after the earlier ones. Returns how many points have changed cluster.
  absl::StatusOr<int64_t> Add(kernels::Points centres, const Progress& progress) {
    RETURN_IF_ERROR(progress.Report(0));
    std::optional<kernels::FewPoints> few;
    kernels::NeighborTable found;
    if (kernels::FewPoints::Suits(centres)) {
      few.emplace(centres, code_penalty_);
    } else {
      centres.first_row = points_.size();  // So that none is taken for a point itself.
      RETURN_IF_ERROR(kernels::MergeNeighbors(
          context_, points_, centres, {.k = 1, .code_penalty = code_penalty_, .progress = progress},
          found));
    }
    std::atomic<int64_t> moved = 0;
    const int64_t grain = table::RowsPerTask(points_.values.sparse() ? 1 : points_.values.columns);
    context_.pool().ForRanges(points_.size(), grain, [&](int64_t begin, int64_t end) {
      Buffer<Nearest> nearest(end - begin);
      if (few) {
        Buffer<int32_t> all(end - begin);
        std::iota(all.begin(), all.end(), begin);
        few->FindNearest(points_, all, nearest);
      }
      for (int64_t i = begin; !few && i < end; ++i) {
        // A point whose distances all overflow may have no nearest, and joins the last.
        nearest[i - begin].position = std::min(found.rows[i] - points_.size(), centres.size() - 1);
        nearest[i - begin].distance = found.distances[i];
      }
      moved += KeepNearer(begin, nearest);
    });
    centres_ += centres.size();
    return moved.load();
  }

  int64_t centres() const { return centres_; }
  const Buffer<int32_t>& clusters() const { return clusters_; }
  const Buffer<double>& squared_distances() const { return distances_; }

 private:
  using Nearest = kernels::FewPoints::Nearest;

  int64_t KeepNearer(int64_t first, std::span<const Nearest> nearest) {
    int64_t moved = 0;
    for (size_t i = 0; i < nearest.size(); ++i) {
      if (centres_ > 0 && nearest[i].distance >= distances_[first + i]) continue;
      const int32_t cluster = centres_ + nearest[i].position;
      moved += std::exchange(clusters_[first + i], cluster) != cluster;
      distances_[first + i] = nearest[i].distance;
    }
    return moved;
  }

  kernels::Context& context_;
  const kernels::Points points_;
  const double code_penalty_;
  int64_t centres_ = 0;
  Buffer<int32_t> clusters_;
  Buffer<double> distances_;
  ClusterMargins margins_;
};

// A position drawn in proportion to its weight, unless all are 0. Stored jobs are made again from
// these draws, so the weights must be added in this order.
std::optional<int64_t> DrawByWeight(const Buffer<double>& weights, const Draw& draw) {
  constexpr size_t kBlock = 4096;
  std::vector<double> sums = {0};  // Of the weights before each block, and then of all.
  for (size_t first = 0; first < weights.size(); first += kBlock) {
    const auto block = std::span(weights).subspan(first, std::min(kBlock, weights.size() - first));
    sums.push_back(std::accumulate(block.begin(), block.end(), sums.back()));
  }
  const double target = draw.Fraction() * sums.back();
  const size_t block = std::lower_bound(sums.begin() + 1, sums.end(), target) - sums.begin() - 1;
  double sum = sums[block];
  for (size_t i = block * kBlock; i < weights.size(); ++i) {
    sum += weights[i];
    if (weights[i] > 0 && sum >= target) return i;
  }
  return std::nullopt;
}

absl::Status Seed(const PointSet& points, int clusters, const Random& random, ThreadPool& pool,
                  const Progress& progress, Assignment& assignment) {
  ProgressShares shares(progress, clusters);
  std::optional<int64_t> next = random.At(Purpose::kCentre, 0).Below(points.size());
  for (int c = 1; next; ++c) {
    RETURN_IF_ERROR(assignment.Add(Subset(points, {*next}, pool).View(), shares.Next(1)).status());
    if (c == clusters) break;
    next = DrawByWeight(assignment.squared_distances(), random.At(Purpose::kCentre, c));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Buffer<int32_t>> KMeans(kernels::Context& context, const PointSet& points,
                                       double code_penalty, int clusters, const Random& random,
                                       const Progress& progress) {
  ThreadPool& pool = context.pool();
  Assignment assignment(context, points, code_penalty);
  RETURN_IF_ERROR(
      Seed(points, clusters, random, pool, progress.Part(0, kSeedingShare), assignment));
  ProgressShares shares(progress.Part(kSeedingShare, 1), kMaxKMeansRounds);
  for (int round = 0; round < kMaxKMeansRounds; ++round) {
    PointSet centres = ClusterCentres(points, assignment.clusters(), assignment.centres(), pool);
    ASSIGN_OR_RETURN(const int64_t moved, assignment.Replace(std::move(centres), shares.Next(1)));
    if (moved <= kSettledShare * points.size()) break;
  }
  return assignment.clusters();
}

}  // namespace ballast::resample
