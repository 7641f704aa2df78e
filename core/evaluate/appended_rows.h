// Examines the rows at the end of a table whose label is a number, where SMOGN puts its new rows.
//
// Their labels all lie in one range, as few of the earlier ones do. Real rows that were appended so
// would be no nearer to that range's earlier rows than those are to each other. New rows are far
// nearer, whether they were interpolated or given noise, and however coarse the columns are.

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/thread_pool.h"
#include "core/evaluate/labelled_points.h"

namespace ballast::evaluate {

// A row fits if it is much nearer to its nearest earlier row of the range than any other of those
// is. Exact copies are not counted at all.
struct CloseRows {
  int64_t queries = 0;
  int64_t fits = 0;
  std::array<int64_t, 2> example = {};  // A row that fits, and the row that it is near.
};

struct AppendedRows {
  int64_t count = 0;
  CloseRows appended;  // These two are of samples.
  CloseRows earlier;
};

// Returns nothing if the rows are sparse, or the last ones have no range of labels of their own,
// or are sorted by them.
std::optional<AppendedRows> ExamineAppendedRows(const LabelledPoints& read, ThreadPool& pool);

}  // namespace ballast::evaluate
