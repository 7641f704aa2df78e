#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "core/resample/context.h"
#include "core/resample/generate/sampling_table.h"
#include "core/resample/parents.h"

namespace ballast::resample {

// The classes of a parent's nearest rows.
struct NeighborCounts {
  int64_t neighbors = 0;
  int64_t other_class = 0;  // This many of them are of another class than the parent.
};

// Each parent's nearest rows among all the labelled rows of its group. TieOrder settles ties.
class CrossClassNeighbors {
 public:
  // Finds the k nearest rows of each parent. It reads the source in blocks, holds one at a time,
  // and leases a device for each.
  static absl::StatusOr<CrossClassNeighbors> Find(const JobContext& job, const Parents& parents,
                                                  int k);

  // Returns the source's numbers of the `count` nearest rows, nearest first, or of all rows if
  // there are fewer. `count` is at most k.
  std::span<const int64_t> Nearest(int64_t parent, int count) const;

  // Counts the classes among each parent's `count` nearest rows. If ties are fair and a parent has
  // that many copies or more, all its copies are counted, which takes another scan of the source.
  absl::StatusOr<std::vector<NeighborCounts>> CountClasses(const JobContext& job,
                                                           const Parents& parents, int count) const;

  // The search may also have settled which `job.options.k` parents of its class and group are a
  // parent's nearest. This appends those of the `wanted` parents to `lists`, and returns the wanted
  // parents for which they remain to be found.
  std::vector<bool> LinkWithinClass(std::vector<bool> wanted, NeighborLists& lists,
                                    ThreadPool& pool) const;

 private:
  int k_ = 0;
  Buffer<int64_t> rows_;         // Parents x k_, padded with NeighborTable::kNone.
  std::vector<int32_t> copies_;  // For each parent, how many of those are at distance 0.
  // Parents x k of the options, or empty. A list starts with -1 if it is not settled.
  Buffer<int32_t> within_class_;
};

}  // namespace ballast::resample
