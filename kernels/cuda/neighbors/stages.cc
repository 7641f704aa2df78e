// The plan of a search on a GPU.
//
// Each group of queries visits the references outward from its home, in stages that grow fourfold.
// A filter's radii are fixed for a stage, so each stage lets about 3 k pairs a query through. A
// survey picks the cheaper kernel for each stage. Once a self-join has seen enough of the
// neighbourhood for tight radii, it finishes with one symmetric stage, which halves the work.

#include "kernels/cuda/neighbors/stages.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/launch_size.h"

namespace ballast::kernels::cuda {
namespace {

constexpr int kStageGrowth = 4;

// Rough costs on an H100, in cycles of one multiprocessor.
constexpr double kExactCyclesPerTerm = 1.0 / 24;
constexpr double kSparseCyclesPerTerm = 1;
constexpr double kFilterCyclesPerPanel = 1.0 / 48;
constexpr double kCyclesPerCandidate = 12;
constexpr double kCandidateCyclesPerTerm = 0.25;
// About 25 ms on an H100, after which progress is reported and the job can stop.
constexpr double kCyclesPerLaunch = 4e7;
constexpr double kCyclesPerFilterBlock = 3e5;
constexpr int kFilterBlocksPerMultiprocessor = 16;

constexpr int64_t kPendingPerQuery = 48;
constexpr double kMostCoarseShare = 0.02;

// The steps after which a self-join turns symmetric. They are filtered twice, but the more there
// are, the fewer pairs pass afterwards; the two costs balance near a square root.
int NeighborhoodSteps(int steps) {
  return std::max(2, std::min<int>(steps / 4, 2 * std::sqrt(steps)));
}

bool CanFilter(const Space& space) {
  return !space.sparse && Panels(space.filter_width()) <= kMostPanels;
}

// How many times slower float64 is than on an H100.
double Float64Slowdown() {
  constexpr int kFullRate = 2;
  int device = 0;
  int ratio = kFullRate;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&ratio, cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
  return static_cast<double>(ratio) / kFullRate;
}

class StagedSearch {
 public:
  StagedSearch(Stream& stream, const Block& queries, const Block& references,
               const BlockSearch& search)
      : stream_(stream),
        search_(search),
        space_(queries.space()),
        terms_(references.terms_per_pair() + PointsView::kQuad),
        panels_(Panels(space_.filter_width())),
        on_hopper_(HasHopperFilter(panels_)),
        steps_(references.view().groups()),
        self_join_(&queries == &references),
        view_{.queries = queries.view(), .references = references.view(), .k = search.k} {}

  absl::Status Run() {
    RETURN_IF_ERROR(Start());
    if (space_.sparse) {
      RETURN_IF_ERROR(
          InLaunches({0, steps_}, terms_ * kSparseCyclesPerTerm, steps_,
                     [&](Steps steps) { LaunchSparseSearch(stream_.get(), view_, steps); }));
    }
    while (done_ < steps_) RETURN_IF_ERROR(RunStage());
    LaunchSortHeaps(stream_.get(), view_);
    const auto accept = [&](int64_t begin, int64_t end, const void* items) {
      for (int64_t query = begin; query < end; ++query) {
        search_.accept(query, static_cast<const Neighbor*>(items) + (query - begin) * view_.k);
      }
    };
    return stream_.DownloadItems(view_.heaps, size(), view_.k * sizeof(Neighbor), accept);
  }

 private:
  struct Costs {
    double exact;  // Cycles for each pair.
    double filter = kInfinity;
    double passing_share = 1;
    Sums sums = Sums::kSingle;
  };

  int64_t size() const { return view_.queries.size; }

  absl::Status Start() {
    ASSIGN_OR_RETURN(homes_, stream_.Copy(search_.homes.data(), search_.homes.size()));
    ASSIGN_OR_RETURN(heaps_, stream_.Allocate<Neighbor>(size() * view_.k));
    ASSIGN_OR_RETURN(locks_, stream_.Allocate<int>(size()));
    view_.homes = homes_.get();
    view_.heaps = heaps_.get();
    view_.locks = locks_.get();
    ASSIGN_OR_RETURN(const DeviceArray<double> radii,
                     stream_.Copy(search_.radii.data(), search_.radii.size()));
    LaunchStartHeaps(stream_.get(), view_, radii.get());
    return absl::OkStatus();
  }

  absl::Status RunStage() {
    const int neighborhood = NeighborhoodSteps(steps_);
    Steps stage = {done_, std::clamp(done_ * kStageGrowth, 1, steps_)};
    if (self_join_ && done_ < neighborhood) {
      stage.end = std::min(stage.end, neighborhood);
    } else if (self_join_ && 2 * done_ < steps_) {
      ASSIGN_OR_RETURN(const Costs rest, Estimate({done_, steps_}));
      if (rest.filter / 2 < rest.exact) return Filter({0, steps_}, rest, /*symmetric=*/true);
    }
    ASSIGN_OR_RETURN(const Costs costs, Estimate(stage));
    if (costs.filter < costs.exact) return Filter(stage, costs, /*symmetric=*/false);
    return InLaunches(stage, costs.exact, steps_,
                      [&](Steps steps) { LaunchExactSearch(stream_.get(), view_, steps); });
  }

  absl::StatusOr<Costs> Estimate(Steps steps) {
    const double exact = terms_ * kExactCyclesPerTerm * Float64Slowdown();
    if (!CanFilter(space_) || (done_ == 0 && search_.radii.empty())) return Costs{exact};
    Survey survey = {};
    ASSIGN_OR_RETURN(const DeviceArray<Survey> counts, stream_.Copy(&survey, 1));
    LaunchSurvey(stream_.get(), view_, steps, counts.get());
    RETURN_IF_ERROR(stream_.Download(counts.get(), 1, &survey));
    const double candidate = kCyclesPerCandidate + terms_ * kCandidateCyclesPerTerm;
    const double passing_share = (survey.passing_pairs + 1.0) / (survey.pairs + 1);
    const bool halves =
        on_hopper_ && panels_ == 1 && survey.coarse_pairs <= kMostCoarseShare * survey.pairs;
    return Costs{.exact = exact * (survey.near_tiles + 1) / (survey.tiles + 1),
                 .filter = panels_ * kFilterCyclesPerPanel + candidate * passing_share,
                 .passing_share = passing_share,
                 .sums = halves ? Sums::kHalf : Sums::kSingle};
  }

  absl::Status Filter(Steps stage, const Costs& costs, bool symmetric) {
    ASSIGN_OR_RETURN(const auto radii, stream_.Allocate<float>(size()));
    ASSIGN_OR_RETURN(const auto positions, stream_.Allocate<int32_t>(size()));
    LaunchMeasureRadii(stream_.get(), view_, radii.get(), positions.get());
    if (symmetric) {
      ASSIGN_OR_RETURN(const auto scratch, stream_.Allocate<char>(SortScratchBytes(size())));
      RETURN_IF_ERROR(Check(
          LaunchSortByRadius(stream_.get(), size(), radii.get(), positions.get(), scratch.get())));
    }
    const int32_t* order = symmetric ? positions.get() : nullptr;

    ASSIGN_OR_RETURN(const DeviceArray<uint4> queries,
                     stream_.Allocate<uint4>(PackedVectors(size(), panels_)));
    LaunchPack(stream_.get(), view_.queries, radii.get(), order, costs.sums, queries.get());
    if (std::exchange(packed_sums_, costs.sums) != costs.sums || symmetric || !packed_references_) {
      packed_references_.reset();
      ASSIGN_OR_RETURN(packed_references_,
                       stream_.Allocate<uint4>(PackedVectors(view_.references.size, panels_)));
      LaunchPack(stream_.get(), view_.references, nullptr, order, costs.sums,
                 packed_references_.get());
    }

    const uint64_t capacity = kPendingPerQuery * size();
    ASSIGN_OR_RETURN(const auto pairs, stream_.Allocate<int2>(capacity));
    ASSIGN_OR_RETURN(const auto offered, stream_.Allocate<unsigned long long>(1));
    FilterTask task{.search = view_,
                    .panels = panels_,
                    .sums = costs.sums,
                    .queries = queries.get(),
                    .references = packed_references_.get(),
                    .pending = {pairs.get(), capacity, offered.get()},
                    .order = order,
                    .steps_done = done_};
    const double most_steps = kPendingPerQuery / (costs.passing_share * kGroupRows);
    return InLaunches(stage, costs.filter, most_steps, [&](Steps steps) {
      task.steps = steps;
      task.steps_per_block = StepsPerBlock(steps);
      cudaMemsetAsync(offered.get(), 0, sizeof *offered, stream_.get());
      (on_hopper_ ? LaunchHopperFilter : LaunchPortableFilter)(stream_.get(), task);
      LaunchRankPending(stream_.get(), task);
    });
  }

  // Long enough to hide a block's start and end, and short enough to spread the work evenly.
  int StepsPerBlock(Steps steps) const {
    constexpr int64_t kMostGridRows = 65535;
    const int count = steps.end - steps.begin;
    const double longest =
        kCyclesPerFilterBlock / (panels_ * kFilterCyclesPerPanel * kGroupRows * kGroupRows);
    const double even = static_cast<double>(count) * view_.queries.groups() /
                        (kFilterBlocksPerMultiprocessor * stream_.properties().multiProcessorCount);
    const int64_t cuts = CeilDiv(count, std::max<int64_t>(std::min(longest, even), 1));
    return CeilDiv(count, std::min(cuts, kMostGridRows));
  }

  // Covers a stage with launches of about equal length, and of at least one step.
  template <typename Launch>
  absl::Status InLaunches(Steps stage, double cycles_per_pair, double most_steps,
                          const Launch& launch) {
    const double step_cycles =
        cycles_per_pair * size() * kGroupRows / stream_.properties().multiProcessorCount;
    for (int begin = stage.begin, end = 0; begin < stage.end; begin = end) {
      const int count = stage.end - begin;
      const int64_t longest =
          std::clamp<double>(std::min(most_steps, cycles_.work() / step_cycles), 1, count);
      end = begin + CeilDiv(count, CeilDiv(count, longest));
      RETURN_IF_ERROR(cycles_.Measure((end - begin) * step_cycles, [&] {
        launch(Steps{begin, end});
        return stream_.Wait();
      }));
      RETURN_IF_ERROR(search_.progress.Report(static_cast<double>(std::max(end, done_)) / steps_));
    }
    done_ = stage.end;
    return absl::OkStatus();
  }

  Stream& stream_;
  const BlockSearch& search_;
  const Space& space_;
  const double terms_;
  const int panels_;
  const bool on_hopper_;
  const int steps_;
  const bool self_join_;
  SearchView view_;
  int done_ = 0;  // Steps.
  LaunchSize cycles_{kCyclesPerLaunch};
  DeviceArray<int32_t> homes_;
  DeviceArray<Neighbor> heaps_;
  DeviceArray<int> locks_;
  DeviceArray<uint4> packed_references_;
  Sums packed_sums_ = Sums::kSingle;
};

}  // namespace

absl::Status SearchInStages(Stream& stream, const Block& queries, const Block& references,
                            const BlockSearch& search) {
  RETURN_IF_ERROR(stream.Select());
  return StagedSearch(stream, queries, references, search).Run();
}

int64_t StagedSearchBytes(const Space& space, int64_t queries, int64_t references, int k) {
  if (k * sizeof(Neighbor) > Stream::kLargestItem) return NeighborOps::kTooLarge;
  // A heap, a lock, and either a starting radius or a filter's radius and position.
  const int64_t state = queries * (k * sizeof(Neighbor) + sizeof(int) + sizeof(double)) +
                        CeilDiv(queries, kGroupRows) * sizeof(int32_t) + sizeof(Survey);
  if (!CanFilter(space)) return state;
  const int64_t panels = Panels(space.filter_width());
  return state +
         std::max<int64_t>(SortScratchBytes(queries),
                           (kPendingPerQuery * queries + 1) * sizeof(int2)) +
         (PackedVectors(queries, panels) + PackedVectors(references, panels)) * sizeof(uint4);
}

}  // namespace ballast::kernels::cuda
