// This scores rows that take some columns from one real row and the rest from another. Both
// permutation importance and sampled Shapley values are made of such scores.

#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/status.h"

#include "base/buffer.h"
#include "base/progress.h"
#include "core/explain/raw_columns.h"
#include "core/explain/scorer.h"
#include "core/resample/generate/random.h"
#include "core/runtime/runtime.h"
#include "kernels/matrix.h"

namespace ballast::explain {

// Says which rows to make of each of some pairs of rows, a base and a donor. Only the n columns in
// which the two differ take part, since exchanging any other changes nothing.
struct Mixing {
  enum class Pattern {
    // Mixed row i is the base with the donor's column i. There are n.
    kEachColumn,
    // The columns are put in a random order. The first n - 1 mixed rows take the donor's first 1, 2
    // .. n - 1 columns. The other n - 1 are their complements, which take all but those, and so
    // follow the reverse order. The base and the donor themselves are not among them.
    kBothOrders,
  };

  struct Pair {
    int64_t base = 0;
    int64_t donor = 0;
    int64_t address = 0;  // This picks the random order. It is below 2^56.
  };

  Pattern pattern = Pattern::kEachColumn;
  Scorer::Scale scale = Scorer::Scale::kDecisions;
  // These two are float64, and are both dense or both sparse.
  kernels::MatrixView bases;
  kernels::MatrixView donors;
  int64_t pairs = 0;
  std::function<Pair(int64_t index)> pair;   // This is called concurrently.
  const resample::Random* random = nullptr;  // This is for kBothOrders.
};

// Builds the mixed rows on all threads, in blocks that fill a device. It is not thread-safe.
class MixedRowScorer {
 public:
  // Gets the columns in which a pair differs, in their order, and the row-major scores of its mixed
  // rows. It is called for each pair in turn, on the calling thread, and with no device held.
  using Use = std::function<absl::Status(int64_t index, std::span<const int32_t> columns,
                                         std::span<const double> scores)>;

  // The arguments must outlive this. It holds about kBlocksHeld times `block_bytes`.
  static constexpr int kBlocksHeld = 2;
  MixedRowScorer(const RawColumns& columns, Scorer& scorer, int64_t block_bytes, ThreadPool& pool)
      : columns_(columns), scorer_(scorer), block_bytes_(block_bytes), pool_(pool) {}

  // The scores do not depend on the size of a block, or on the number of threads.
  absl::Status Run(const Mixing& mixing, const Progress& progress, const Use& use);

 private:
  // The features that either row of a pair stores, with the value of each row.
  struct MergedPair {
    std::vector<int32_t> features;
    std::vector<double> base;
    std::vector<double> donor;
    std::vector<int32_t> ranks;    // The place of each feature's column in `columns`.
    std::vector<int32_t> columns;  // Those in which the rows differ.
  };

  int64_t PairsAtOnce(const Mixing& mixing) const;
  void Merge(const Mixing& mixing, const Mixing::Pair& pair, std::vector<int32_t>& rank_of,
             MergedPair& merged) const;
  // Returns the mixed rows from `begin` up to `end` of the merged pairs.
  kernels::MatrixView Build(const Mixing& mixing, int64_t begin, int64_t end);
  absl::Status ScoreMerged(const Mixing& mixing, const Progress& progress);

  const RawColumns& columns_;
  Scorer& scorer_;
  const int64_t block_bytes_;
  ThreadPool& pool_;

  // These are kept between blocks, so that their memory is allocated once.
  std::vector<MergedPair> merged_;
  std::vector<int64_t> first_rows_;  // Of each merged pair, and then the number of mixed rows.
  Buffer<int64_t> row_starts_;       // Of each mixed row, among the values of them all.
  Buffer<int64_t> block_starts_;
  Buffer<double> values_;
  Buffer<int32_t> features_;
  Buffer<double> scores_;
};

}  // namespace ballast::explain
