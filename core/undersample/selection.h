// A selection says which rows a method keeps. It answers for one window of rows at a time, so that
// it need not hold even a bit for each row of a large table.

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/io/source.h"
#include "core/resample/clean/keep_bitmap.h"
#include "core/resample/context.h"
#include "core/table/classes.h"
#include "core/undersample/options.h"

namespace ballast::undersample {

inline constexpr int64_t kWindowRows = int64_t{1} << 24;

// Consecutive rows of the source. All but the last window have kWindowRows.
struct Window {
  int64_t index() const { return begin / kWindowRows; }
  int64_t size() const { return end - begin; }

  int64_t begin = 0;
  int64_t end = 0;
};

struct Selection {
  // Returns which rows of a window are kept, numbered from its start. It is first called for each
  // window in order, on one thread. After that it may be called for any window, concurrently.
  std::function<absl::StatusOr<resample::KeepBitmap>(Window, const Progress&)> mark;
  std::vector<int64_t> removed;  // The rows that each class loses.
  int64_t memory_bytes = 0;      // What `mark` holds.
};

// What a method is given. `shared.class_counts.held` marks the classes that it may hold in memory.
struct Job {
  const Options& options;
  const resample::JobContext& shared;
  // This has the rows that each class is to keep. For a method that takes no sizes, it is below a
  // class's size if that class may lose rows.
  const std::vector<int64_t>& targets;

  const table::Classes& classes() const { return shared.class_counts.classes; }
  bool Shrinks(int32_t c) const { return c >= 0 && targets[c] < classes().counts[c]; }
};

// Returns the class of each row of a batch that has only the label column, or table::kMissing. A
// label that was not counted is FailedPrecondition, since the source must have changed.
absl::StatusOr<Buffer<int32_t>> ClassesOfLabels(const table::Classes& classes,
                                                const io::Batch& labels);

// Each of these three is defined in the file of its method. The last two lease a device.
Selection SelectAtRandom(const Job& job);
absl::StatusOr<Selection> SelectNearMisses(const Job& job);
absl::StatusOr<Selection> SelectWithoutOverlap(const Job& job);

}  // namespace ballast::undersample
