#include "core/resample/clean/cleaning.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "arrow/record_batch.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/resample/neighbors/tie_order.h"
#include "core/resample/neighbors/within_class_neighbors.h"
#include "core/table/numbers.h"

namespace ballast::resample {
namespace {

constexpr int64_t kNoRow = -1;
// A count of draws is scaled down from here, so that a large k cannot overflow it.
constexpr double kManyDraws = 1e100;

absl::StatusOr<std::vector<table::Block>> MakeAll(const JobContext& job,
                                                  const Generator& generator) {
  const int64_t total = generator.sampling_table().rows();
  const int64_t step = generator.batch_rows();
  std::vector<table::Block> blocks(CeilDiv(total, step));
  RETURN_IF_ERROR(job.pool().ForEach(blocks.size(), [&](int64_t b) -> absl::Status {
    std::vector<int64_t> rows(std::min(step, total - b * step));
    std::iota(rows.begin(), rows.end(), b * step);
    ASSIGN_OR_RETURN(arrow::ArrayVector columns,
                     generator.Make(generator.sampling_table().Trace(rows)));
    blocks[b] = {arrow::RecordBatch::Make(generator.schema(), rows.size(), std::move(columns)),
                 job.source.rows() + b * step};
    return absl::OkStatus();
  }));
  return blocks;
}

// Returns whether one label sorts before another, as a number if both are numbers.
bool SortsBefore(const std::string& first, const std::string& second) {
  const std::optional<double> a = table::ParseNumber(first);
  const std::optional<double> b = table::ParseNumber(second);
  return a && b ? *a < *b : first < second;
}

// Returns a neighbour of the class that is commonest among them. If ties are fair, the class with
// the nearest row wins a tie. Otherwise the first label does, as in imbalanced-learn.
int64_t NeighborOfMode(const JobContext& job, const AllRows& all,
                       std::span<const int64_t> neighbors) {
  const table::Vocabulary& names = job.class_counts.classes.names;
  const auto class_of = [&](int64_t row) { return all.classes[row]; };
  int64_t best = neighbors.front();
  int64_t most = std::ranges::count(neighbors, class_of(best), class_of);
  for (const int64_t other : neighbors) {
    if (class_of(other) == class_of(best)) continue;
    const int64_t votes = std::ranges::count(neighbors, class_of(other), class_of);
    if (votes > most || (votes == most && job.options.ties == Ties::kFirst &&
                         SortsBefore(names[class_of(other)], names[class_of(best)]))) {
      best = other;
      most = votes;
    }
  }
  return best;
}

// What the search finds for each row. Both are rows, or kNoRow.
struct NearestRows {
  // The nearest of its k neighbours that is of another class. If the rule is by mode, it must
  // also be of their commonest class.
  std::vector<int64_t> other_class;
  // If ties are fair and its neighbours are all copies of it: the copy that wins their ties.
  std::vector<int64_t> first_copies;
};

absl::StatusOr<NearestRows> Search(const JobContext& job, const AllRows& all, const TieOrder& ties,
                                   const CleaningRule& rule) {
  std::vector<SearchPool> pools;
  for (Members& members : SplitBy(all.points.AllMembers(), all.points.groups)) {
    ties.Sort(all.row_numbers, members);
    pools.push_back({std::move(members), all.code_penalty});
  }
  const int64_t rows = all.points.size();
  NearestRows nearest = {std::vector(rows, kNoRow), std::vector(rows, kNoRow)};
  const auto look = [&](int64_t row, std::span<const int64_t> neighbors, double radius) {
    const auto found = std::ranges::find_if(
        neighbors, [&](int64_t other) { return all.classes[other] != all.classes[row]; });
    if (found != neighbors.end()) {
      const int64_t other = rule.by_mode ? NeighborOfMode(job, all, neighbors) : *found;
      if (all.classes[other] != all.classes[row]) nearest.other_class[row] = other;
    }
    if (radius > 0 || job.options.ties == Ties::kFirst) return;
    nearest.first_copies[row] = std::ranges::min(
        row, neighbors.front(), {}, [&](int64_t one) { return ties.Key(all.row_numbers[one]); });
  };
  RETURN_IF_ERROR(
      SearchPools(job.runtime, all.points, pools, std::vector<bool>(rows, true), rule.k, look));
  return nearest;
}

// Of `copies` equal rows, `own` are of one class. This is how many of those would have a row of
// another class among k neighbours drawn at random from the copies, on average.
int64_t ExpectedRemovals(int64_t own, int64_t copies, int k) {
  double own_draws = 1;
  double draws = 1;
  for (int drawn = 1; drawn <= k && drawn < copies; ++drawn) {
    own_draws *= own - drawn;
    draws *= copies - drawn;
    if (draws > kManyDraws) own_draws /= std::exchange(draws, 1);
  }
  return std::llround(own * (draws - own_draws) / draws);
}

// Any k copies of a row are as near as any others, so among them each class loses its expected
// number of rows. By mode, only the classes with the most copies keep theirs. This sets `removed`
// for every row that has a first copy.
void ThinCopies(const AllRows& all, const NearestRows& nearest, const TieOrder& ties,
                const CleaningRule& rule, std::vector<bool>& removed) {
  absl::flat_hash_map<int64_t, Members> by_first_copy;
  for (int64_t row = 0; row < all.points.size(); ++row) {
    const int64_t first = nearest.first_copies[row];
    if (first != kNoRow) by_first_copy[first].push_back(row);
  }
  for (auto& [first, copies] : by_first_copy) {
    ties.Sort(all.row_numbers, copies);
    const std::vector<Members> classes = SplitBy(copies, all.classes);
    const size_t most = std::ranges::max_element(classes, {}, &Members::size)->size();
    for (const Members& own : classes) {
      const int64_t outvoted = own.size() < most ? own.size() : 0;
      const int64_t count =
          rule.by_mode ? outvoted : ExpectedRemovals(own.size(), copies.size(), rule.k);
      for (int64_t i = 0; i < std::ssize(own); ++i) removed[own[i]] = i < count;
    }
  }
}

}  // namespace

absl::StatusOr<Removals> FindOverlap(const JobContext& job, const AllRows& all,
                                     const CleaningRule& rule) {
  const TieOrder ties(job);
  ASSIGN_OR_RETURN(const NearestRows nearest, Search(job, all, ties, rule));
  std::vector<bool> removed(all.points.size());
  for (int64_t row = 0; row < all.points.size(); ++row) {
    const int64_t found = nearest.other_class[row];
    removed[row] =
        found != kNoRow && (rule.cleaning == Cleaning::kEnn || nearest.other_class[found] == row);
  }
  ThinCopies(all, nearest, ties, rule, removed);
  Removals removals = {.by_class = std::vector<int64_t>(job.class_counts.classes.size())};
  for (int64_t row = 0; row < all.points.size(); ++row) {
    if (!removed[row] || !(rule.classes.empty() || rule.classes[all.classes[row]])) continue;
    removals.rows.push_back(all.row_numbers[row]);
    ++removals.by_class[all.classes[row]];
  }
  return removals;
}

absl::StatusOr<Removals> Clean(const JobContext& job, const Parents& parents,
                               const Generator& generator) {
  if (job.options.clean == Cleaning::kNone) {
    Removals dropped = job.class_counts.dropped;
    dropped.by_class.resize(job.class_counts.classes.size());
    return dropped;
  }
  if (!parents.HasFeatures()) {
    return absl::InvalidArgumentError(
        "cleaning needs distances, and no column is a feature; leave `clean` out");
  }
  ASSIGN_OR_RETURN(std::vector<table::Block> made, MakeAll(job, generator));
  ASSIGN_OR_RETURN(const AllRows all, AllRows::Load(job, parents, std::move(made)));
  return FindOverlap(job, all, {.cleaning = job.options.clean});
}

}  // namespace ballast::resample
