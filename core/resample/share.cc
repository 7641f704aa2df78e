#include "core/resample/share.h"

#include <algorithm>

#include "core/resample/methods/sampler.h"

namespace ballast::resample {
namespace {

// The runs of all shares together. Each is listed in a summary, and is read by a call of its own.
constexpr double kMostRuns = 32'768;
// A share that compares fewer pairs takes less time than sending the rows to one more daemon.
constexpr double kLeastPairsOfAShare = 1e8;

// Each pass over the bases gives each share a run. With more passes than bases, the search is less
// work than making the rows.
bool IsDivided(int64_t bases, int64_t new_rows, int classes, int shares) {
  const int64_t passes = (new_rows + bases - 1) / bases;
  return passes <= bases && static_cast<double>(passes) * shares * classes <= kMostRuns;
}

}  // namespace

bool CanDivideSearch(const Options& options) {
  const Sampler& sampler = SamplerOf(options);
  return sampler.label_kind == LabelKind::kClass && !sampler.copies_rows &&
         !sampler.ComparesClasses() && options.clean == Cleaning::kNone;
}

int WorthwhileShares(std::span<const int64_t> rows, std::span<const int64_t> added, int most) {
  const int growing = std::ssize(added) - std::ranges::count(added, 0);
  for (int shares = most; shares > 1; --shares) {
    double pairs = 0;
    for (size_t c = 0; c < rows.size(); ++c) {
      const int64_t bases = std::min(rows[c], added[c]);
      if (bases == 0 || !IsDivided(bases, added[c], growing, shares)) continue;
      pairs += static_cast<double>(bases) * rows[c];
    }
    if (pairs >= shares * kLeastPairsOfAShare) return shares;
  }
  return 1;
}

ClassShare ShareOfClass(const ClassSampler& class_sampler, int index, int classes, Share share) {
  const std::vector<int64_t> used = class_sampler.UsedBases();
  const int64_t size = used.size();
  if (!IsDivided(size, class_sampler.rows(), classes, share.count)) {
    if (index % share.count != share.index) return {};
    return {.bases = used, .runs = {{.rows = class_sampler.rows()}}};
  }
  ClassShare part = {.bases = {used.begin() + size * share.index / share.count,
                               used.begin() + size * (share.index + 1) / share.count}};
  if (part.bases.empty()) return part;
  class_sampler.ForEachPass([&](int64_t first_row, std::span<const int64_t> bases) {
    const auto begin = std::ranges::lower_bound(bases, part.bases.front());
    const auto end = std::ranges::upper_bound(bases, part.bases.back());
    if (begin < end) part.runs.push_back({first_row + (begin - bases.begin()), end - begin});
  });
  return part;
}

void ToUndividedPositions(std::span<const Run> runs, std::span<int64_t> rows) {
  auto run = runs.begin();
  int64_t first = 0;
  for (int64_t& row : rows) {
    for (; row >= first + run->rows; ++run) first += run->rows;
    row = run->position + (row - first);
  }
}

}  // namespace ballast::resample
