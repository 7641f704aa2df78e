#include "kernels/opencl/neighbors/shortlist.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"
#include "base/buffer.h"

namespace ballast::kernels::opencl {
namespace {

constexpr std::string_view kSource =
#include "kernels/opencl/neighbors/shortlist.cl.inc"
    ;

// Room for the query itself and a few ties.
constexpr int kSparePlaces = 3;
constexpr int kListGrowth = 8;
// Some tens of milliseconds on a GPU, after which progress is reported and the job can stop.
constexpr double kTermsPerLaunchAndUnit = 8e9;
constexpr int64_t kQueriesPerTask = 256;

// These two mirror shortlist.cl's.
struct Entry {
  static constexpr int32_t kEmpty = -1;
  float bound;
  int32_t reference;
};

struct Task {
  int32_t queries;
  int32_t references;
  int32_t width;
  int32_t code_columns;
  float penalty;
  float share;
  int32_t length;
  int32_t first_step;
  int32_t last_step;
};

// Enough for every query's first list, and for one list that holds every reference.
int64_t EntryCapacity(int64_t queries, int64_t references, int k) {
  return std::max(queries * std::min<int64_t>(k + kSparePlaces, references + 1), references + 1);
}

class ShortlistSearch {
 public:
  ShortlistSearch(Queue& queue, const Block& queries, const Block& references,
                  const BlockSearch& search)
      : queue_(queue),
        space_(queries.space),
        queries_(queries),
        references_(references),
        search_(search),
        reference_count_(references.selection.size()),
        capacity_(EntryCapacity(queries.selection.size(), reference_count_, search.k)),
        radii_(queries.selection.size()) {
    for (size_t query = 0; query < radii_.size(); ++query) radii_[query] = search.Radius(query);
  }

  absl::Status Run() {
    RETURN_IF_ERROR(MakeKernel());
    ASSIGN_OR_RETURN(homes_, queue_.Copy(search_.homes.data(), search_.homes.size()));
    std::vector<int32_t> open(radii_.size());
    std::iota(open.begin(), open.end(), 0);
    Progress progress = search_.progress;
    for (int64_t length = search_.k + kSparePlaces; !open.empty(); length *= kListGrowth) {
      length = std::min(length, reference_count_ + 1);
      const size_t batch = capacity_ / length;
      for (size_t first = 0; first < open.size(); first += batch) {
        const auto list = std::span(open).subspan(first, std::min(batch, open.size() - first));
        RETURN_IF_ERROR(Resolve(list, length, progress));
      }
      std::erase(open, kSettled);
      progress = progress.Part(1, 1);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int32_t kSettled = -1;

  absl::Status MakeKernel() {
    constexpr int64_t kRegistersForRows = 128;
    const int64_t width = DeviceWidth(space_);
    std::string options = absl::StrFormat("-DTILE_ROWS=%d -DGROUP_TILES=%d -DFLOOR=%af ", kTileRows,
                                          kGroupTiles, kFloatFloor);
    if (space_.sparse || width > kMostNarrowColumns) {
      options += space_.sparse ? "-DSPARSE" : "-DWIDE";
    } else {
      queries_per_item_ = std::min<int64_t>(kRegistersForRows / width, 4);
      options += absl::StrFormat("-DWIDTH=%d -DQUERIES=%d", width, queries_per_item_);
    }
    ASSIGN_OR_RETURN(kernel_, queue_.MakeKernel(kSource, options, "Shortlist"));
    return absl::OkStatus();
  }

  // A bound below this may belong to a reference within `distance`.
  float Threshold(double distance) const {
    const double squared = AddSquare(0, FilterRadius(distance, space_.scale));
    return squared < FLT_MAX ? std::nextafter(static_cast<float>(squared), INFINITY) : INFINITY;
  }

  // Shortlists and ranks the queries, and marks those that are done as kSettled.
  absl::Status Resolve(std::span<int32_t> list, int length, const Progress& progress) {
    Buffer<Entry> entries(list.size() * length);
    queue_.pool().ForRanges(list.size(), kQueriesPerTask, [&](int64_t begin, int64_t end) {
      for (int64_t slot = begin; slot < end; ++slot) {
        std::fill_n(&entries[slot * length], length,
                    Entry{Threshold(radii_[list[slot]]), Entry::kEmpty});
      }
    });
    RETURN_IF_ERROR(Shortlist(list, length, progress, entries));
    queue_.pool().ForRanges(list.size(), kQueriesPerTask, [&](int64_t begin, int64_t end) {
      std::vector<Neighbor> heap;
      for (int64_t slot = begin; slot < end; ++slot) {
        if (Rank(list[slot], std::span(entries).subspan(slot * length, length), heap)) {
          list[slot] = kSettled;
        }
      }
    });
    return absl::OkStatus();
  }

  absl::Status Shortlist(std::span<const int32_t> list, int length, const Progress& progress,
                         Buffer<Entry>& entries) {
    constexpr double kRoundDown = 1 - 0x1p-20;
    ASSIGN_OR_RETURN(const DeviceBuffer device_list, queue_.Copy(list.data(), list.size()));
    ASSIGN_OR_RETURN(const DeviceBuffer heaps, queue_.Copy(entries.data(), entries.size()));
    const double penalty = space_.code_penalty * space_.scale * space_.scale;
    Task task{.queries = static_cast<int32_t>(list.size()),
              .references = static_cast<int32_t>(reference_count_),
              .width = static_cast<int32_t>(DeviceWidth(space_)),
              .code_columns = space_.code_columns,
              .penalty = static_cast<float>(std::min(penalty, kFloatLimit) * kRoundDown),
              .share = static_cast<float>(FloatNormShare(DeviceWidth(space_))),
              .length = length};
    const Grid grid{.groups = {CeilDiv(list.size(), queries_per_item_ * kTileRows), 1},
                    .group_size = {kTileRows, 1}};
    const auto launch = [&](const auto&... more) {
      return queue_.Launch(kernel_, grid, task, device_list, homes_, heaps, queries_.high,
                           queries_.low, queries_.codes, references_.high, references_.low,
                           references_.codes, more...);
    };

    const int steps = CeilDiv(reference_count_, kGroupRows);
    const int steps_per_launch = std::clamp<double>(StepsPerLaunch(list.size()), 1, steps);
    for (; task.first_step < steps; task.first_step = task.last_step) {
      task.last_step = std::min(task.first_step + steps_per_launch, steps);
      RETURN_IF_ERROR(space_.sparse ? launch(queries_.starts, queries_.columns, references_.starts,
                                             references_.columns)
                                    : launch(references_.boxes));
      RETURN_IF_ERROR(queue_.Wait());
      RETURN_IF_ERROR(progress.Report(static_cast<double>(task.last_step) / steps));
    }
    return queue_.Download(heaps, entries.size(), entries.data());
  }

  double StepsPerLaunch(int64_t queries) const {
    constexpr double kTermsPerSparseValue = 64;
    const double terms = space_.sparse ? kTermsPerSparseValue *
                                             references_.host_rows.values.size() / reference_count_
                                       : DeviceWidth(space_);
    const double units = queue_.device().Info<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
    const double busiest = std::max<double>(queries / units, kGroupRows);
    return kTermsPerLaunchAndUnit / ((terms + 1) * busiest * kGroupRows);
  }

  // Hands the query's neighbours over if its shortlist provably holds them. Otherwise narrows its
  // radius for the next round.
  bool Rank(int32_t query, std::span<const Entry> shortlist, std::vector<Neighbor>& heap) {
    heap.assign(search_.k, {radii_[query], kNoRow});
    for (const Entry& entry : shortlist) {
      if (entry.reference == Entry::kEmpty) continue;
      const int64_t row = references_.selection.RowNumber(entry.reference);
      if (row == queries_.selection.RowNumber(query)) continue;
      Offer(heap.data(), search_.k, {queries_.Distance(query, references_, entry.reference), row});
    }
    radii_[query] = heap[0].distance;
    const Entry& root = shortlist[0];
    if (root.reference != Entry::kEmpty && root.bound < Threshold(radii_[query])) return false;
    SortHeap(heap.data(), search_.k);
    search_.accept(query, heap.data());
    return true;
  }

  Queue& queue_;
  const Space& space_;
  const Block& queries_;
  const Block& references_;
  const BlockSearch& search_;
  const int64_t reference_count_;
  const int64_t capacity_;
  Buffer<double> radii_;
  int64_t queries_per_item_ = 1;
  Kernel kernel_;
  DeviceBuffer homes_;
};

}  // namespace

absl::Status SearchByShortlists(Queue& queue, const Block& queries, const Block& references,
                                const BlockSearch& search) {
  return ShortlistSearch(queue, queries, references, search).Run();
}

int64_t ShortlistBytes(int64_t queries, int64_t references, int k) {
  return EntryCapacity(queries, references, k) * sizeof(Entry) +
         (queries + CeilDiv(queries, kGroupRows)) * sizeof(int32_t);
}

}  // namespace ballast::kernels::opencl
