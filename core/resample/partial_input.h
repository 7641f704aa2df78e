// A client that holds a large table can often send a job only the classes that grow. These rules
// say when the job then makes the same rows as it would from the whole table.

#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/resample/options.h"
#include "core/table/columns.h"

namespace ballast::resample {

// Returns whether the new rows depend on classes that do not grow, for a table that has a numeric
// feature or has none. The options must have passed Validate.
bool NeedsAllClasses(const Options& options, bool has_numeric_feature);

// Returns whether a job may read these distinct labels of text as other classes than they seem to
// be. Some may be spellings of one class, blank, or stray text among numbers.
bool LabelsMayBeRespelt(std::span<const std::string> labels);

// The number of distinct values that IsInDoubt takes may have this relative standard deviation.
inline constexpr double kDistinctCountError = 0.015;
// A role that is in doubt is taken from this many of the table's first rows.
inline constexpr int64_t kRoleSampleRows = 100'000;

// A column of numbers or text, and the role that it was given from only some of the rows.
struct GuessedRole {
  // Returns false if the other rows cannot change the role, so that they need not be counted.
  bool MayChange() const;
  // Returns whether the role may be another, given the cells and values of the whole column.
  bool IsInDoubt(int64_t cells, int64_t distinct) const;

  table::Role role = table::Role::kNumeric;
  bool is_text = false;
  bool is_fractional = false;  // Its type can hold fractions.
};

}  // namespace ballast::resample
