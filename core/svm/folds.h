// Dealing rows into the folds of a cross-validation.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ballast::svm {

// Both keep the order that the rows came in.
struct Split {
  std::vector<int32_t> training;
  std::vector<int32_t> held_out;
};

class Folds {
 public:
  // Shuffles `rows`, and deals each class round in turn, so that the folds' sizes differ by at most
  // one, in all and within each class. `classes` is by row number, or empty. There are no more
  // folds than rows. The result depends on nothing but the arguments.
  Folds(std::span<const int32_t> rows, std::span<const int32_t> classes, int folds, uint64_t seed);
  // The same for the rows 0, 1 and so on, but those of one group stay together. Groups are numbered
  // from 0 without gaps. The larger go first, each to the fold that has least of its classes. There
  // are no more folds than groups.
  static Folds ByGroup(std::span<const int32_t> groups, std::span<const int32_t> classes, int folds,
                       uint64_t seed);

  // Cuts the rows 0, 1 and so on into `folds` + 1 periods of about equal size. Each fold holds out
  // one period but the first, and trains on the periods before it. `instants` has each row's rank
  // in time, and rows of equal rank stay together, so there are fewer folds than instants.
  static Folds InTime(std::span<const int32_t> instants, int folds);

  int count() const { return count_; }
  Split operator[](int fold) const;

 private:
  Folds() = default;

  std::vector<int32_t> rows_;
  int count_ = 0;
  std::vector<int32_t> folds_;  // For each of rows_. In time, the first period has -1.
  bool in_time_ = false;
};

}  // namespace ballast::svm
