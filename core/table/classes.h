// These functions find and count the classes of a labelled source.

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
#include "core/io/source.h"
#include "core/table/rows.h"
#include "core/table/vocabulary.h"

namespace ballast::table {

// A label with more distinct values than this is refused.
inline constexpr int kMaxClasses = 10'000;

struct Classes {
  int size() const { return names.size(); }

  // Returns the class that a user means by this name, as ValueMatcher matches it. The error lists
  // the classes.
  absl::StatusOr<int32_t> Find(std::string_view name) const;

  // Returns the class of each row. It is an index, kMissing if the row has no label, or kUnseen.
  absl::StatusOr<Buffer<int32_t>> Of(const Block& block) const;
  absl::StatusOr<Buffer<int32_t>> Of(const Rows& rows, ThreadPool& pool) const;

  int column = 0;               // This is the index of the label column.
  Vocabulary names;             // The names are in order of first appearance.
  std::vector<int64_t> counts;  // This has the number of rows in each class.
  int64_t unlabelled = 0;       // This counts the rows whose label is missing.
};

// Counts the classes from the label's tally, or else by scanning only that column. It fails as soon
// as it has met more than kMaxClasses values. It also fails if the label looks continuous, by
// having over 50 values that are mostly fractions or that average under two rows each. It accepts
// any small number of classes, even none.
absl::StatusOr<Classes> CountClasses(const io::Source& source, int label,
                                     const Progress& progress = {});

// Counts the classes in the same way, for rows in memory.
absl::StatusOr<Classes> CountClasses(const Rows& rows, int label, ThreadPool& pool);

// Returns an error if the label looks like an identifier, and `added_rows` is over ten times the
// table's rows. A label looks like one if it has over 1,000 classes, or over 50 of which most have
// five rows or fewer.
absl::Status CheckGrowth(const Classes& classes, const arrow::Schema& schema, double added_rows);

// Returns the FailedPrecondition error for a source whose rows are not those that were counted.
absl::Status SourceChanged(const io::Source& source);

struct LabelledRows {
  Rows rows;
  Buffer<int32_t> classes;  // There is one for each row.
};

// Scans the source and keeps, in order, the rows of each class c with wanted[c]. Fails with
// ResourceExhausted once they take more than `memory_limit` bytes, and with FailedPrecondition if
// they are not as many as were counted. `shared`, if set, does the scanning.
absl::StatusOr<LabelledRows> CollectClasses(const io::Source& source, const Classes& classes,
                                            const std::vector<bool>& wanted, int64_t memory_limit,
                                            const Progress& progress = {},
                                            const io::Scan& shared = {});

}  // namespace ballast::table
