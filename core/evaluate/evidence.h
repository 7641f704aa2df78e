// Decides whether the rows of some class look made from each other far more often than chance, and
// the table's other classes, explain.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/thread_pool.h"
#include "core/evaluate/appended_rows.h"
#include "core/evaluate/labelled_points.h"

namespace ballast::evaluate {

// What shows that a class was oversampled.
struct Evidence {
  const ClassPoints* of = nullptr;
  int64_t queries = 0;
  int64_t fits = 0;
  std::array<int64_t, 3> example = {};      // A row that fits, and those that it was made from.
  std::vector<std::array<int64_t, 3>> all;  // Only exact segments list every fit.
};

// Returns the evidence against each class that has interpolated rows. All classes together compare
// about `budget` cells, unless that leaves one too few queries.
std::vector<Evidence> FindOversampled(LabelledPoints& read, int64_t budget, ThreadPool& pool);

// Does the same for the thirds of a label of numbers, and returns the first.
std::optional<Evidence> FindInterpolatedThird(LabelledPoints& read, int64_t budget,
                                              ThreadPool& pool);

// Returns a third whose rows are others with a little noise. It tests the queries that
// FindInterpolatedThird has chosen.
std::optional<Evidence> FindNoisyThird(const LabelledPoints& read, ThreadPool& pool);

// Returns the last rows of a table whose label is a number, if they were made from earlier ones.
std::optional<AppendedRows> FindAppendedRows(const LabelledPoints& read, ThreadPool& pool);

}  // namespace ballast::evaluate
