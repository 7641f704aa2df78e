#include "core/resample/memory_estimate.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/record_batch.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/columns/vectors.h"
#include "core/resample/clean/cleaning.h"
#include "core/resample/methods/sampler.h"
#include "core/resample/neighbors/device_lease.h"
#include "core/resample/neighbors/feature_space.h"
#include "core/runtime/memory.h"

namespace ballast::resample {
namespace {

constexpr int64_t kSampleRows = 1024;

constexpr int64_t kMinBlockRows = 64;
constexpr double kBlockRowsPerParent = 8;
constexpr double kMostBlockShare =
    1.0 / 8;  // Of the memory, for a block that is larger than usual.

constexpr double kIndexBytes = 48;     // A row's number, class, group and places in lists.
constexpr double kNeighborBytes = 20;  // One entry in a search's table and in the plan's.
constexpr double kMostBytes = 0x1p62;

// The size of an average row.
struct RowSize {
  double bytes = 0;   // As Arrow holds it.
  double values = 0;  // Stored in its point.
  // This says whether points are made for one class at a time, as PointSet::embedding has it.
  bool by_class = false;

  double point_bytes() const { return values * sizeof(double); }
};

// `numeric` and `categorical` count columns.
double ScalarValues(int numeric, int categorical, int classes) {
  return numeric > 0 ? numeric + categorical : static_cast<double>(categorical) * classes;
}

absl::StatusOr<table::Rows> ReadSample(const io::Source& source) {
  table::Rows sample(source.schema());
  RETURN_IF_ERROR(source.Scan({.end_row = kSampleRows}, [&](const io::Batch& batch) {
    sample.Append({batch.data, batch.first_row});
    return absl::OkStatus();
  }));
  return sample;
}

absl::StatusOr<RowSize> MeasureRows(const table::Rows& sample, std::span<const table::Role> roles,
                                    const Options& options, const ClassCounts& class_counts) {
  const double rows = sample.size();
  const bool by_shares = MeasuresDistances(options) && !class_counts.find_members;
  RowSize size = {.bytes = sample.bytes() / rows,
                  .values = ScalarValues(std::ranges::count(roles, table::Role::kNumeric),
                                         std::ranges::count(roles, table::Role::kCategorical),
                                         by_shares ? class_counts.classes.size() : 1),
                  .by_class = std::ranges::count(roles, table::Role::kNumeric) == 0 &&
                              class_counts.classes.size() > 1 && by_shares &&
                              !MeasuresAllRows(options)};
  for (const table::Block& block : sample.blocks()) {
    for (size_t column = 0; column < roles.size(); ++column) {
      const std::shared_ptr<arrow::Array> cells = block.batch->column(column);
      if (roles[column] != table::Role::kNumeric || !io::IsVector(*cells->type())) continue;
      ASSIGN_OR_RETURN(const auto vectors, io::VectorColumn::Create(cells, block.first_row));
      for (int64_t i = 0; i < vectors.rows(); ++i) size.values += vectors[i].values.size() / rows;
    }
  }
  return size;
}

// One step of the job: what it holds beside the parents, and the search that it runs.
struct Stage {
  double bytes = 0;
  double pairs = 0;
  double points = 0;  // On the device at once.
};

// Each point is held twice: once more as the subset that is searched, or as the search's own copy.
Stage HoldingAll(double rows, double extra_bytes, double pairs, const RowSize& size) {
  return {rows * (size.bytes + 2 * size.point_bytes() + kIndexBytes + extra_bytes), pairs, rows};
}

std::vector<Stage> StagesOf(const Options& options, const ClassCounts& class_counts,
                            const RowSize& size, int64_t block_rows) {
  const double held = class_counts.held_rows();
  const double all = class_counts.labelled_rows();
  // Fair ties take a shuffled copy of the points.
  const double shuffled = options.ties == Ties::kFair ? size.point_bytes() : 0;
  const Sampler& sampler = SamplerOf(options);
  std::vector<Stage> stages;
  if (class_counts.added_rows() > 0 && !sampler.copies_rows) {
    Stage& search = stages.emplace_back(Stage{.points = held});
    double largest = 0;
    for (int c = 0; c < class_counts.classes.size(); ++c) {
      const double rows = class_counts.held[c] ? class_counts.classes.counts[c] : 0;
      search.bytes += rows * std::min<double>(options.k, rows) * kNeighborBytes;
      search.pairs += rows * rows;
      largest = std::max(largest, rows);
    }
    if (size.by_class) search.points = largest;
    // The safe distances are measured on a copy of the points.
    if (sampler.label_kind == LabelKind::kNumber) search.bytes += held * size.point_bytes();
    search.bytes += (size.by_class ? 2 * largest : held) * size.point_bytes();
    if (const int k = CrossClassNeighborsNeeded(options); k > 0) {
      Stage stream = HoldingAll(std::min<double>(all, block_rows), 0, held * all, size);
      stream.bytes += held * (size.point_bytes() + k * (kNeighborBytes + sizeof(int64_t)));
      stream.points += held;
      stages.push_back(stream);
    }
    if (sampler.all_rows_cost != nullptr) {
      const AllRowsCost cost = sampler.all_rows_cost(options, class_counts);
      stages.push_back(HoldingAll(all, cost.bytes_per_row, cost.pairs, size));
      stages.back().bytes += cost.fixed_bytes;
    }
  }
  if (options.clean != Cleaning::kNone) {
    const double rows = all + class_counts.added_rows();
    stages.push_back(HoldingAll(rows, CleaningNeighbors(options.clean) * kNeighborBytes + shuffled,
                                rows * rows, size));
  }
  return stages;
}

}  // namespace

std::string MemoryAdvice(const Options& options) {
  if (options.clean != Cleaning::kNone) {
    return "cleaning holds all original and new rows in memory, so leave `clean` out";
  }
  if (SamplerOf(options).all_rows_cost != nullptr) {
    return absl::StrCat(
        "the ", options.method,
        " method holds every row in memory, so choose one that does not, such as smote");
  }
  return "the classes that grow are held in memory with their neighbours, so lower `k` or use "
         "fewer rows";
}

absl::StatusOr<MemoryEstimate> EstimateMemory(const io::Source& source, const Options& options,
                                              const ClassCounts& class_counts, Runtime& runtime) {
  ASSIGN_OR_RETURN(const table::Rows sample, ReadSample(source));
  ASSIGN_OR_RETURN(const RowSize size,
                   MeasureRows(sample, class_counts.roles, options, class_counts));
  // The parents are sent to the device again for each block, so a block should dwarf them.
  const double per_parents =
      kBlockRowsPerParent * HoldingAll(class_counts.held_rows(), 0, 0, size).bytes;
  const int64_t block_bytes =
      std::max<double>(MemoryShare(runtime, MemoryUse::kSearchBlock),
                       std::min(per_parents, kMostBlockShare * runtime.host_memory_limit()));
  MemoryEstimate memory = {
      .block_rows = std::max<int64_t>(block_bytes / HoldingAll(1, 0, 0, size).bytes, kMinBlockRows),
      .row_bytes = size.bytes,
      .width = size.values};

  // The generator's columns are a second copy of the parents.
  Stage peak = {.bytes = class_counts.held_rows() * size.bytes};
  for (const Stage& stage : StagesOf(options, class_counts, size, memory.block_rows)) {
    peak = {std::max(peak.bytes, stage.bytes), peak.pairs + stage.pairs,
            std::max(peak.points, stage.points)};
  }
  const double point_bytes = size.point_bytes() / (size.by_class ? class_counts.classes.size() : 1);
  const double parents = class_counts.held_rows() * (size.bytes + point_bytes + kIndexBytes);
  memory.estimate.host_memory_bytes = std::min(parents + peak.bytes, kMostBytes);
  memory.estimate.device = SearchDemand(peak.pairs, peak.points, size.values, options.k);
  return memory;
}

}  // namespace ballast::resample
