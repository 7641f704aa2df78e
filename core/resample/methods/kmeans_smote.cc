// KMeans-SMOTE works within the clusters that a class dominates, each in proportion to its
// sparsity.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/status_macros.h"
#include "core/resample/methods/kmeans.h"
#include "core/resample/methods/sampler_table.h"
#include "core/resample/neighbors/device_lease.h"
#include "kernels/neighbors/search.h"

namespace ballast::resample {
namespace {

constexpr Parameter kClusters = {
    .name = "clusters", .default_value = 8, .least = 1, .most = 10'000};
constexpr Parameter kClusterBalance = {.name = "cluster_balance", .default_value = 0.5, .most = 1};
constexpr Parameter kDensityExponent = {.name = "density_exponent"};

int ClusterCount(const Options& options) { return *kClusters.In(options); }

// The mean distance within a larger cluster is taken from a sample of this many of its rows.
constexpr int64_t kSparsitySample = 256;

// This is imbalanced-learn's default.
double DefaultDensityExponent(double rows) {
  return 0.16 * std::pow(std::log(rows) / std::log(1.6), 1.8);
}

// Chooses and weighs the clusters of one class.
class ClusterSelector {
 public:
  ClusterSelector(const JobContext& job, const Parents& parents, const GrowingClass& growing,
                  kernels::Context& context)
      : job_(job), parents_(parents), growing_(growing), context_(context) {}

  // `clusters` has each parent's, and `sizes` the rows of every class in each cluster.
  absl::StatusOr<BaseSelection> Select(std::span<const int32_t> clusters,
                                       std::span<const int64_t> sizes) const {
    const Options& options = job_.options;
    BaseSelection selection = {.confined = true};
    for (Members& members : SplitBy(growing_.members, clusters)) {
      const double share = static_cast<double>(members.size()) / sizes[clusters[members.front()]];
      const bool dominates = ClusterCount(options) == 1 || share >= *kClusterBalance.In(options);
      if (!dominates || std::ssize(members) <= options.k) continue;
      ASSIGN_OR_RETURN(const double log_sparsity, LogSparsity(members));
      selection.strata.push_back({.bases = std::move(members), .weight = log_sparsity});
    }
    if (selection.strata.empty()) return selection;
    const double largest = std::ranges::max_element(selection.strata, {}, &Stratum::weight)->weight;
    for (Stratum& stratum : selection.strata) {
      stratum.weight = stratum.weight == largest ? 1 : std::exp(stratum.weight - largest);
    }
    return selection;
  }

 private:
  // Sparsity is the mean distance to a power, over the rows. As it is, it would overflow.
  absl::StatusOr<double> LogSparsity(const Members& members) const {
    const Random random(job_.options.seed, job_.class_counts.classes.names[growing_.index]);
    const Members sample = random.Sample(members, std::min(std::ssize(members), kSparsitySample),
                                         Purpose::kSparsity, members.front());
    ASSIGN_OR_RETURN(
        const kernels::NeighborTable pairs,
        kernels::FindNeighbors(
            context_, Subset(parents_.points, sample, job_.pool()).View(),
            {.k = static_cast<int>(sample.size() - 1), .code_penalty = growing_.code_penalty}));
    double sum = 0;
    for (const double squared : pairs.distances) sum += std::sqrt(squared);
    const double mean = std::clamp(sum / pairs.distances.size(), std::numeric_limits<double>::min(),
                                   std::numeric_limits<double>::max());
    const double rows = members.size();
    return kDensityExponent.In(job_.options).value_or(DefaultDensityExponent(rows)) *
               std::log(mean) -
           std::log(rows);
  }

  const JobContext& job_;
  const Parents& parents_;
  const GrowingClass& growing_;
  kernels::Context& context_;
};

BaseSelections SelectClusters(const JobContext& job, const Parents& parents,
                              std::span<const NeighborCounts> /*counts*/) {
  ASSIGN_OR_RETURN(const AllRows all, AllRows::Load(job, parents));
  const double rows = all.points.size();
  // The search within the clusters follows on the same device.
  const double pairs =
      rows * ClusterCount(job.options) * kMaxKMeansRounds + std::pow(parents.points.size(), 2);
  ASSIGN_OR_RETURN(
      const DeviceLease lease,
      DeviceLease::Take(job.runtime, SearchDemand(pairs, rows, all.points.Width(), 1)));
  ASSIGN_OR_RETURN(const Buffer<int32_t> assigned,
                   KMeans(*lease.context, all.points, all.code_penalty, ClusterCount(job.options),
                          Random(job.options.seed, ""), lease.progress));

  std::vector<int64_t> sizes(ClusterCount(job.options));
  for (const int32_t cluster : assigned) ++sizes[cluster];
  std::vector<int32_t> clusters;
  for (const int64_t place : all.PlacesOf(parents)) clusters.push_back(assigned[place]);

  std::vector<BaseSelection> selections;
  for (const GrowingClass& growing : parents.growing) {
    RETURN_IF_ERROR(lease.progress.Report(1));
    ASSIGN_OR_RETURN(
        selections.emplace_back(),
        ClusterSelector(job, parents, growing, *lease.context).Select(clusters, sizes));
  }
  return selections;
}

AllRowsCost ClusteringCost(const Options& options, const ClassCounts& class_counts) {
  constexpr double kAssignmentBytes = 64;  // The state of one row in k-means.
  const double rows = class_counts.labelled_rows();
  return {.bytes_per_row = kAssignmentBytes, .pairs = rows * ClusterCount(options)};
}

}  // namespace

Sampler KMeansSmote() {
  return {.name = "kmeans",
          .parameters = {kClusters, kClusterBalance, kDensityExponent},
          .select_bases = SelectClusters,
          .all_rows_cost = ClusteringCost};
}

}  // namespace ballast::resample
