#include "core/svm/folds.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace ballast::svm {
namespace {

// The standard fixes this generator's numbers, but not what std::shuffle does with them.
std::vector<int32_t> Shuffled(int32_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<int32_t> order(count);
  for (int32_t i = 0; i < count; ++i) {
    const int32_t place = random() % (i + 1);
    order[i] = order[place];
    order[place] = i;
  }
  return order;
}

}  // namespace

Folds::Folds(std::span<const int32_t> rows, std::span<const int32_t> classes, int folds,
             uint64_t seed)
    : rows_(rows.begin(), rows.end()),
      count_(std::min<int64_t>(folds, rows.size())),
      folds_(rows.size()) {
  if (count_ == 0) return;
  const auto class_of = [&](int32_t row) { return classes.empty() ? 0 : classes[row]; };
  std::vector<int32_t> next(classes.empty() ? 1 : std::ranges::max(classes) + 1);
  for (const int32_t row : rows) ++next[class_of(row)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
  for (const int32_t i : Shuffled(rows.size(), seed))
    folds_[i] = next[class_of(rows[i])]++ % count_;
}

Split Folds::operator[](int fold) const {
  Split split;
  for (size_t i = 0; i < rows_.size(); ++i) {
    (folds_[i] == fold ? split.held_out : split.training).push_back(rows_[i]);
  }
  return split;
}

}  // namespace ballast::svm
