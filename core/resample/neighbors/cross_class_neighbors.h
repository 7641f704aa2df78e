#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "core/resample/context.h"
#include "core/resample/options.h"
#include "core/resample/parents.h"

namespace ballast::resample {

// How many neighbours among all rows the method looks at; 0 if it looks at none.
int SurroundingsNeeded(const Options& options);

// Whom a parent has around it.
struct Company {
  bool IsNoise() const { return strangers == neighbors; }
  bool IsInDanger() const { return 2 * strangers >= neighbors && !IsNoise(); }

  int64_t neighbors = 0;
  int64_t strangers = 0;  // Those of another class.
};

// Each parent's nearest among all the labelled rows of its group. TieOrder settles ties.
class Surroundings {
 public:
  // Streams the source past the parents in blocks, holding one at a time, and leases a device for
  // each.
  static absl::StatusOr<Surroundings> Find(const Job& job, const Parents& parents);

  // The source's numbers of the `count` nearest, or of all if there are fewer, nearest first.
  std::span<const int64_t> Nearest(int64_t parent, int count) const;

  // For each parent, among its `count` nearest. Where ties are fair, a parent with that many copies
  // or more is judged by all of them, which takes another scan.
  absl::StatusOr<std::vector<Company>> Companies(const Job& job, const Parents& parents,
                                                 int count) const;

 private:
  int k_ = 0;
  Buffer<int64_t> rows_;         // Parents x k_, padded with NeighborTable::kNone.
  std::vector<int32_t> copies_;  // For each parent, how many of those are at distance 0.
};

}  // namespace ballast::resample
