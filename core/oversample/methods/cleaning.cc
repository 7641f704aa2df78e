#include "core/oversample/methods/cleaning.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "arrow/record_batch.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/oversample/search/pools.h"

namespace ballast::oversample {
namespace {

constexpr int64_t kNobody = -1;

absl::StatusOr<std::vector<table::Block>> MakeAll(const Job& job, const Generator& generator) {
  const int64_t total = generator.recipe().rows();
  const int64_t step = generator.batch_rows();
  std::vector<table::Block> blocks(CeilDiv(total, step));
  RETURN_IF_ERROR(job.pool().ForEach(blocks.size(), [&](int64_t b) -> absl::Status {
    std::vector<int64_t> rows(std::min(step, total - b * step));
    std::iota(rows.begin(), rows.end(), b * step);
    ASSIGN_OR_RETURN(arrow::ArrayVector columns, generator.Make(generator.recipe().Trace(rows)));
    blocks[b] = {arrow::RecordBatch::Make(generator.schema(), rows.size(), std::move(columns)),
                 job.source.rows() + b * step};
    return absl::OkStatus();
  }));
  return blocks;
}

// For each row, the nearest of its k neighbours that is of another class, or kNobody.
absl::StatusOr<std::vector<int64_t>> FindStrangers(const Job& job, const AllRows& all, int k) {
  std::vector<Pool> pools;
  for (Members& members : SplitBy(all.points.Everyone(), all.points.groups)) {
    pools.push_back({std::move(members), all.code_penalty});
  }
  std::vector<int64_t> strangers(all.points.size(), kNobody);
  const auto look = [&](int64_t row, std::span<const int64_t> neighbors) {
    const auto stranger = std::ranges::find_if(
        neighbors, [&](int64_t other) { return all.classes[other] != all.classes[row]; });
    if (stranger != neighbors.end()) strangers[row] = *stranger;
  };
  RETURN_IF_ERROR(SearchPools(job.runtime, all.points, pools,
                              std::vector<bool>(strangers.size(), true), k, look));
  return strangers;
}

}  // namespace

absl::StatusOr<Removals> Clean(const Job& job, const Parents& parents, const Generator& generator) {
  const Cleaning cleaning = job.options.clean;
  Removals removals = {.by_class = std::vector<int64_t>(job.census.classes.size())};
  if (cleaning == Cleaning::kNone) return removals;
  if (!parents.HasFeatures()) {
    return absl::InvalidArgumentError(
        "cleaning needs distances, and no column is a feature; leave --clean out");
  }
  ASSIGN_OR_RETURN(std::vector<table::Block> made, MakeAll(job, generator));
  ASSIGN_OR_RETURN(const AllRows all, AllRows::Load(job, parents, std::move(made)));
  ASSIGN_OR_RETURN(const std::vector<int64_t> strangers,
                   FindStrangers(job, all, CleaningNeighbors(cleaning)));
  for (int64_t row = 0; row < std::ssize(strangers); ++row) {
    const int64_t stranger = strangers[row];
    if (stranger == kNobody) continue;
    if (cleaning == Cleaning::kTomek && strangers[stranger] != row) continue;
    removals.rows.push_back(all.row_numbers[row]);
    ++removals.by_class[all.classes[row]];
  }
  return removals;
}

}  // namespace ballast::oversample
