#include "core/resample/methods/kmeans_margins.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>
#include <vector>

#include "kernels/neighbors/few_points.h"

namespace ballast::resample {
namespace {

using kernels::FewPoints;

// A computed distance is within this share of the true one, but for squares that underflow.
constexpr double kRounding = 0x1p-24;
constexpr double kUnderflow = 1e-140;

double AtLeast(double squared) { return std::sqrt(squared) * (1 - kRounding) - kUnderflow; }
double AtMost(double squared) { return std::sqrt(squared) * (1 + kRounding) + kUnderflow; }

// Returns by how much the margins of each cluster may have shrunk.
std::vector<double> Shrinkages(const PointSet& before, const PointSet& after, double code_penalty,
                               ThreadPool& pool) {
  std::vector<double> moves(after.size());
  for (int32_t c = 0; c < after.size(); ++c) {
    FewPoints::Nearest found;
    FewPoints(Subset(before, {c}, pool).View(), code_penalty)
        .FindNearest(after.View(), {&c, 1}, {&found, 1});
    moves[c] = AtMost(found.distance);
  }
  std::vector<double> shrinkages = moves;
  for (size_t own = 0; own < moves.size(); ++own) {
    for (size_t other = 0; other < moves.size(); ++other) {
      if (other != own) shrinkages[own] = std::max(shrinkages[own], moves[own] + moves[other]);
    }
  }
  return shrinkages;
}

}  // namespace

int64_t ClusterMargins::Assign(PointSet centres, std::span<int32_t> clusters, ThreadPool& pool) {
  // The clusters are numbered anew once one of them is empty.
  const bool has_margins = !margins_.empty() && centres.size() == centres_.size();
  std::vector<double> shrinkages;
  if (has_margins) shrinkages = Shrinkages(centres_, centres, code_penalty_, pool);
  margins_.resize(points_.size());
  centres_ = std::move(centres);
  const FewPoints few(centres_.View(), code_penalty_);
  std::atomic<int64_t> moved = 0;
  const int64_t grain = 4 * table::RowsPerTask(points_.values.columns);
  pool.ForRanges(points_.size(), grain, [&](int64_t begin, int64_t end) {
    Buffer<int32_t> doubtful(end - begin);
    size_t count = 0;
    for (int64_t point = begin; point < end; ++point) {
      margins_[point] = has_margins ? margins_[point] - shrinkages[clusters[point]] : 0;
      doubtful[count] = point;
      count += !(margins_[point] > 0);
    }
    std::vector<FewPoints::Nearest> found(count);
    few.FindNearest(points_, std::span(doubtful).first(count), found);
    int64_t changed = 0;
    for (size_t i = 0; i < count; ++i) {
      const auto [nearest, distance, runner_up] = found[i];
      changed += std::exchange(clusters[doubtful[i]], nearest) != nearest;
      // A distance that has overflowed bounds nothing.
      margins_[doubtful[i]] = std::isfinite(runner_up) ? AtLeast(runner_up) - AtMost(distance) : 0;
    }
    moved += changed;
  });
  return moved;
}

}  // namespace ballast::resample
