#include "core/resample/neighbors/safe_distances.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/resample/neighbors/host_points.h"
#include "core/table/numbers.h"

namespace ballast::resample {
namespace {

// The median distance within a larger class is taken from a sample of this many of its rows.
constexpr int64_t kMedianRows = 1024;
constexpr int64_t kBasesPerTask = 64;

// Returns the median of the square roots, and reorders the squares.
double MedianRoot(std::span<double> squares) {
  const auto upper = squares.begin() + squares.size() / 2;
  std::ranges::nth_element(squares, upper);
  const double lower = squares.size() % 2 == 1 ? *upper : *std::max_element(squares.begin(), upper);
  return std::midpoint(std::sqrt(lower), std::sqrt(*upper));
}

}  // namespace

absl::StatusOr<SafeDistances> MeasureSafeDistances(const JobContext& job, const Parents& parents,
                                                   const NeighborLists& neighbors,
                                                   const std::vector<bool>& is_base,
                                                   double most_noise) {
  const int64_t rows = parents.points.size();
  const int k = neighbors.k();
  ASSIGN_OR_RETURN(const Buffer<double> labels,
                   table::ReadNumbers(parents.rows, job.class_counts.classes.column));
  SafeDistances safe = {.safe_neighbors = std::vector<uint16_t>(rows),
                        .noise_scales = std::vector<double>(rows),
                        .labels = {labels.begin(), labels.end()},
                        .category_shares = std::vector<double>(rows * k)};
  const HostPoints points(parents.points.View());
  const Progress progress = job.runtime.BeginPhase(Phase::kSearch);

  for (const GrowingClass& growing : parents.growing) {
    safe.ranges.push_back(job.class_counts.ranges[growing.index]);
    const Members& members = growing.members;
    const double penalty = growing.code_penalty;
    const Members sample =
        Random(job.options.seed, job.class_counts.classes.names[growing.index])
            .Sample(members, std::min(std::ssize(members), kMedianRows), Purpose::kMedian, 0);
    const Subset sampled(parents.points, sample, job.pool());
    const HostPoints others(sampled.View());

    const auto measure = [&](int64_t base, std::vector<double>& squares) {
      for (int64_t i = 0; i < std::ssize(squares); ++i) {
        squares[i] = points.SquaredDistance(base, others, i, penalty);
      }
      const double safe_distance = MedianRoot(squares) / 2;
      safe.noise_scales[base] = std::min(safe_distance, most_noise);
      for (const int32_t neighbor : neighbors.Of(base)) {
        const double square = points.SquaredDistance(base, points, neighbor, penalty);
        if (!(std::sqrt(square) < safe_distance)) break;
        safe.category_shares[base * k + safe.safe_neighbors[base]++] =
            square > 0 ? 1 - points.SquaredDistance(base, points, neighbor, 0) / square : NAN;
      }
    };
    const auto measure_some = [&](int64_t task) -> absl::Status {
      const auto some = std::span(members).subspan(task * kBasesPerTask);
      RETURN_IF_ERROR(progress.Report(1.0 * some.front() / rows));
      std::vector<double> squares(sample.size());
      for (const int64_t base : some.first(std::min(std::ssize(some), kBasesPerTask))) {
        if (is_base[base]) measure(base, squares);
      }
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(job.pool().ForEach(CeilDiv(members.size(), kBasesPerTask), measure_some));
  }
  return safe;
}

}  // namespace ballast::resample
