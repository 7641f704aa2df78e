// KMeans-SMOTE.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/status_macros.h"
#include "core/resample/methods/base_selection.h"
#include "core/resample/methods/kmeans.h"
#include "core/resample/neighbors/device_lease.h"
#include "kernels/neighbors/search.h"

namespace ballast::resample {
namespace {

// The mean distance within a larger cluster is taken from a sample of this many of its rows.
constexpr int64_t kSparsitySample = 256;

// imbalanced-learn's.
double DefaultDensityExponent(double rows) {
  return 0.16 * std::pow(std::log(rows) / std::log(1.6), 1.8);
}

// Judges the clusters of one class.
class Judge {
 public:
  Judge(const Job& job, const Parents& parents, const GrowingClass& growing,
        kernels::Context& context)
      : job_(job), parents_(parents), growing_(growing), context_(context) {}

  // `clusters` has each parent's, and `sizes` the rows of every class in each cluster.
  absl::StatusOr<Selection> Select(std::span<const int32_t> clusters,
                                   std::span<const int64_t> sizes) const {
    const Options& options = job_.options;
    Selection selection = {.confined = true};
    for (Members& members : SplitBy(growing_.members, clusters)) {
      const double share = static_cast<double>(members.size()) / sizes[clusters[members.front()]];
      const bool dominates = options.clusters == 1 || share >= options.cluster_balance;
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
    const Random random(job_.options.seed, job_.census.classes.names[growing_.index]);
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
    return job_.options.density_exponent.value_or(DefaultDensityExponent(rows)) * std::log(mean) -
           std::log(rows);
  }

  const Job& job_;
  const Parents& parents_;
  const GrowingClass& growing_;
  kernels::Context& context_;
};

}  // namespace

absl::StatusOr<std::vector<Selection>> SelectClusters(const Job& job, const Parents& parents) {
  ASSIGN_OR_RETURN(const AllRows all, AllRows::Load(job, parents));
  const double rows = all.points.size();
  // The search within the clusters follows on the same device.
  const double pairs =
      rows * job.options.clusters * kMaxKMeansRounds + std::pow(parents.points.size(), 2);
  ASSIGN_OR_RETURN(const Lease lease,
                   Lease::Take(job.runtime, SearchDemand(pairs, rows, all.points.Width(), 1)));
  ASSIGN_OR_RETURN(const Buffer<int32_t> assigned,
                   KMeans(*lease.context, all.points, all.code_penalty, job.options.clusters,
                          Random(job.options.seed, ""), lease.progress));

  std::vector<int64_t> sizes(job.options.clusters);
  for (const int32_t cluster : assigned) ++sizes[cluster];
  std::vector<int32_t> clusters;
  for (const int64_t place : all.PlacesOf(parents)) clusters.push_back(assigned[place]);

  std::vector<Selection> selections;
  for (const GrowingClass& growing : parents.growing) {
    RETURN_IF_ERROR(lease.progress.Report(1));
    ASSIGN_OR_RETURN(selections.emplace_back(),
                     Judge(job, parents, growing, *lease.context).Select(clusters, sizes));
  }
  return selections;
}

}  // namespace ballast::resample
