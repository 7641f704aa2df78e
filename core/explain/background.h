// This chooses a few rows of a survey's sample to stand for the whole table.

#pragma once

#include <cstdint>
#include <vector>

#include "core/explain/survey.h"
#include "core/resample/generate/random.h"

namespace ballast::explain {

// Rows are given by their places in the sample. The survey must outlive this.
class BackgroundSampler {
 public:
  explicit BackgroundSampler(const Survey& survey);

  // Returns rows that are evenly spaced over the ranks of the scores, from a random start. Each row
  // is taken equally often if their number divides `count`.
  std::vector<int64_t> EvenlySpaced(int64_t count, const resample::Draw& start) const;

  // Returns a row from each of `count` equal ranges of those ranks, which must be at most the
  // sample's size. They are chosen at random, and then exchanged for others of their ranges until
  // their features have nearly the table's means, and they lie as far from those as its rows do.
  std::vector<int64_t> Balanced(int64_t count, const resample::Random& random) const;

 private:
  // Calls `use(index, value)` with each stored value of a row, and its index in Survey::features.
  template <typename Use>
  void ForEachValue(int64_t row, const Use& use) const;

  const Survey& survey_;
  const kernels::MatrixView sample_;
  std::vector<int64_t> ranked_;
  std::vector<int32_t> indices_;  // For a sparse sample, this has the index of each stored value.
  // This has each row's distance from the means, standardised and weighted as one more feature.
  std::vector<double> distances_;
};

}  // namespace ballast::explain
