// This draws a sample of the real and the new rows, for a report to show.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/resample/plan.h"
#include "core/runtime/runtime.h"
#include "core/table/columns.h"
#include "core/table/rows.h"
#include "core/undersample/plan.h"

namespace ballast::report {

struct RowSample {
  static constexpr int kMostClasses = 4;
  static constexpr int64_t kMostRowsEach = 2000;

  table::Rows rows;  // The real ones come first.
  int64_t real_rows = 0;
  std::vector<table::Role> roles;
  bool label_is_number = false;    // The classes are then ranges of it.
  std::vector<std::string> grown;  // These are the labels of the classes that gain the most rows.
  // For each row, this is an index into those labels, or their count for any other class.
  std::vector<int32_t> kinds;
};

// Draws rows of each kind at random, and fewer if they are very wide. The draw depends only on the
// source and the plan. This scans the source, which must be the plan's.
absl::StatusOr<RowSample> DrawSample(const io::Source& source, const resample::Plan& plan,
                                     Runtime& runtime);

// Does the same for the classes that lose the most rows. The rows that they keep take the place of
// new ones.
absl::StatusOr<RowSample> DrawSample(const io::Source& source, const undersample::Plan& plan,
                                     Runtime& runtime);

}  // namespace ballast::report
