// A parent is a real row that new rows may be made from. This header holds the parents in memory.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "core/resample/context.h"
#include "core/resample/neighbors/feature_space.h"
#include "core/resample/neighbors/point_set.h"
#include "core/table/columns.h"
#include "core/table/rows.h"

namespace ballast::resample {

struct GrowingClass {
  int32_t index = 0;  // In the class counts.
  Members members;    // Of the parents.
  double code_penalty = 0;
};

// The rows of the classes that a job holds, in the source's order. If the label is not a class,
// they are in order of class first, and a row is a parent once for each of its classes.
struct Parents {
  // Scans the source for the parents, and fills in `rows`, `source_rows`, `classes` and `roles`.
  // `shared`, if set, does the scanning, and the label must then be a class.
  static absl::StatusOr<Parents> Collect(const JobContext& job, const io::Scan& shared = {});
  // Fills in the other members. It is a second step so that memory can be reserved in between.
  absl::Status Place(const JobContext& job);

  // Returns the parent that this row of the source is, or nothing if the row is not a parent. The
  // label must be a class.
  std::optional<int64_t> Find(int64_t source_row) const;
  bool HasFeatures() const;

  table::Rows rows;
  Buffer<int64_t> source_rows;
  Buffer<int32_t> classes;
  std::vector<table::Role> roles;
  std::vector<GrowingClass> growing;  // In the order of the class counts.

  // These two are left empty if rows are only copied.
  FeatureSpace space;
  PointSet points;
};

// Returns the number that each of these rows has in the source.
Buffer<int64_t> SourceRowsOf(const table::Rows& rows);

// Every labelled row of the source, and any rows that were made, as points in the parents' feature
// space.
struct AllRows {
  // Scans the source for the labelled rows, and appends `made` to them.
  static absl::StatusOr<AllRows> Load(const JobContext& job, const Parents& parents,
                                      std::vector<table::Block> made = {});

  // Returns the position of each parent among these rows.
  std::vector<int64_t> PlacesOf(const Parents& parents) const;

  PointSet points;
  Buffer<int64_t> row_numbers;
  Buffer<int32_t> classes;
  double code_penalty = 0;  // Of all the parents together.
};

}  // namespace ballast::resample
