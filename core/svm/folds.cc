#include "core/svm/folds.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <random>
#include <utility>

#include "base/cancellation.h"

namespace ballast::svm {
namespace {

// The standard fixes this generator's numbers, but not what std::shuffle does with them.
std::vector<int32_t> Shuffled(int32_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<int32_t> order(count);
  for (int32_t i = 0; i < count; ++i) {
    PollCancellation(i);
    const int32_t place = random() % (i + 1);
    order[i] = order[place];
    order[place] = i;
  }
  return order;
}

}  // namespace

Folds::Folds(std::span<const int32_t> rows, std::span<const int32_t> classes, int folds,
             uint64_t seed)
    : count_(std::min<int64_t>(folds, rows.size())) {
  if (count_ == 0) return;
  rows_.assign(rows.begin(), rows.end());
  folds_.resize(rows.size());
  const auto class_of = [&](int32_t row) { return classes.empty() ? 0 : classes[row]; };
  std::vector<int32_t> next(classes.empty() ? 1 : std::ranges::max(classes) + 1);
  for (const int32_t row : rows) ++next[class_of(row)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
  for (const int32_t i : Shuffled(rows.size(), seed))
    folds_[i] = next[class_of(rows[i])]++ % count_;
}

Folds Folds::ByGroup(std::span<const int32_t> groups, std::span<const int32_t> classes, int folds,
                     uint64_t seed) {
  const auto class_of = [&](size_t row) { return classes.empty() ? 0 : classes[row]; };
  std::vector<std::vector<int32_t>> members(std::ranges::max(groups) + 1);
  std::vector<double> totals(classes.empty() ? 1 : std::ranges::max(classes) + 1);
  for (size_t row = 0; row < groups.size(); ++row) {
    PollCancellation(row);
    members[groups[row]].push_back(row);
    ++totals[class_of(row)];
  }
  // Sizes within a factor of 2 stay shuffled, so that the seed matters.
  std::vector<int32_t> order = Shuffled(members.size(), seed);
  std::ranges::stable_sort(order, std::greater(), [&](int32_t group) {
    ThrowIfCancelled();
    return std::bit_width(members[group].size());
  });
  Folds dealt;
  dealt.count_ = std::min<int64_t>(folds, members.size());
  dealt.rows_.resize(groups.size());
  dealt.folds_.resize(groups.size());
  std::iota(dealt.rows_.begin(), dealt.rows_.end(), 0);
  // A fold's cost is what the group would add to the squares of its shares of the classes.
  std::vector<std::vector<double>> costs(dealt.count_, std::vector<double>(totals.size()));
  std::vector<int64_t> sizes(dealt.count_);
  std::vector<std::pair<double, int64_t>> bids(dealt.count_);
  for (const int32_t group : order) {
    ThrowIfCancelled();
    for (int fold = 0; fold < dealt.count_; ++fold) {
      bids[fold] = {0, sizes[fold]};
      for (const int32_t row : members[group]) bids[fold].first += costs[fold][class_of(row)];
    }
    const int fold = std::ranges::min_element(bids) - bids.begin();
    sizes[fold] += members[group].size();
    for (const int32_t row : members[group]) {
      dealt.folds_[row] = fold;
      costs[fold][class_of(row)] += 1 / (totals[class_of(row)] * totals[class_of(row)]);
    }
  }
  return dealt;
}

Folds Folds::InTime(std::span<const int32_t> instants, int folds) {
  std::vector<int32_t> sorted(instants.begin(), instants.end());
  CancellableSort(sorted);
  const int64_t rows = sorted.size();
  std::vector<int64_t> starts;  // Of each instant but the first, among the sorted rows.
  for (int64_t i = 1; i < rows; ++i) {
    if (sorted[i] != sorted[i - 1]) starts.push_back(i);
  }
  Folds dealt;
  dealt.in_time_ = true;
  dealt.count_ = std::min<int64_t>(folds, starts.size());
  std::vector<int32_t> firsts;  // The first instant that each fold holds out.
  auto earliest = starts.begin();
  for (int64_t left = dealt.count_; left > 0; --left) {
    // It takes the start that is nearest to the ideal, and that leaves one for each later fold.
    const int64_t ideal = rows - left * (rows / (dealt.count_ + 1));
    auto start = std::lower_bound(earliest, starts.end() - left, ideal);
    if (start != earliest && ideal - start[-1] < *start - ideal) --start;
    firsts.push_back(sorted[*start]);
    earliest = start + 1;
  }
  dealt.rows_.resize(rows);
  std::iota(dealt.rows_.begin(), dealt.rows_.end(), 0);
  for (const int32_t instant : instants) {
    dealt.folds_.push_back(std::ranges::upper_bound(firsts, instant) - firsts.begin() - 1);
  }
  return dealt;
}

Split Folds::operator[](int fold) const {
  Split split;
  for (size_t i = 0; i < rows_.size(); ++i) {
    PollCancellation(i);
    if (in_time_ && folds_[i] > fold) continue;
    (folds_[i] == fold ? split.held_out : split.training).push_back(rows_[i]);
  }
  return split;
}

}  // namespace ballast::svm
