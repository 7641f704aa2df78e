// The classes of a labelled source.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/table/rows.h"
#include "core/table/vocabulary.h"

namespace ballast::table {

// A label with more distinct values than this is refused.
inline constexpr int kMaxClasses = 10'000;

struct Classes {
  int size() const { return names.size(); }

  // The class that a user means, by ValueMatcher. The error lists the classes.
  absl::StatusOr<int32_t> Find(std::string_view name) const;

  // The class of each row of a block: an index, kMissing if it has no label, or kUnseen.
  absl::StatusOr<Buffer<int32_t>> Of(const Block& block) const;
  absl::StatusOr<Buffer<int32_t>> Of(const Rows& rows, ThreadPool& pool) const;

  int column = 0;               // The label's.
  Vocabulary names;             // In order of first appearance.
  std::vector<int64_t> counts;  // The rows of each class.
  int64_t unlabelled = 0;       // Rows whose label is missing.
};

// Scans the label column alone. Fails as soon as it has met more than kMaxClasses values, and for a
// label that looks continuous: over 50 values that are mostly fractions, or that average under two
// rows each. Too few classes, even none, are the caller's to judge.
absl::StatusOr<Classes> CountClasses(const io::Source& source, int label,
                                     const Progress& progress = {});

// The same for rows in memory.
absl::StatusOr<Classes> CountClasses(const Rows& rows, int label, ThreadPool& pool);

// Refuses to multiply a table for a label that is partly an identifier: to add over ten times its
// rows, where it has over 1,000 classes, or over 50 of which most have five rows or fewer.
absl::Status CheckGrowth(const Classes& classes, const arrow::Schema& schema, double added_rows);

struct LabelledRows {
  Rows rows;
  Buffer<int32_t> classes;  // One for each row.
};

// Scans the source and keeps, in order, the rows of each class c with wanted[c]. Fails with
// ResourceExhausted once they take more than `memory_limit` bytes, and with FailedPrecondition if
// they are not as many as were counted.
absl::StatusOr<LabelledRows> CollectClasses(const io::Source& source, const Classes& classes,
                                            const std::vector<bool>& wanted, int64_t memory_limit,
                                            const Progress& progress = {});

}  // namespace ballast::table
