#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "core/resample/context.h"
#include "core/resample/generate/random.h"
#include "core/resample/neighbors/point_set.h"

namespace ballast::resample {

// The order in which rows win a tie in a search among several classes. Unless the options ask for
// the source's order, it is a shuffle that depends on the seed and the number of rows alone.
class TieOrder {
 public:
  explicit TieOrder(const JobContext& job);

  // Returns a distinct number for each row, old or new. The search gives a tie to the smaller one.
  int64_t Key(int64_t row) const;
  int64_t RowOf(int64_t key) const { return key & ((int64_t{1} << row_bits_) - 1); }

  // Returns the key of rows[member] for each member.
  Buffer<int64_t> Keys(std::span<const int64_t> rows, const Members& members,
                       ThreadPool& pool) const;
  // Sorts `members` by those keys.
  void Sort(std::span<const int64_t> rows, Members& members) const;

 private:
  std::optional<Random> random_;
  int row_bits_;  // A key has the row in these low bits, and random bits above them.
};

}  // namespace ballast::resample
