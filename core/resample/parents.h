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
  int32_t index = 0;  // In the census.
  Members members;    // Of the parents.
  double code_penalty = 0;
};

// The rows of the classes that a job holds, in the source's order.
struct Parents {
  // Scans the source for them, and assigns the roles.
  static absl::StatusOr<Parents> Collect(const Job& job);
  // Then fills in the rest, whose size depends on the roles.
  absl::Status Place(const Job& job);

  // The parent that a row of the source is, if it is one.
  std::optional<int64_t> Find(int64_t source_row) const;
  bool HasFeatures() const;

  table::Rows rows;
  Buffer<int64_t> source_rows;
  Buffer<int32_t> classes;
  std::vector<table::Role> roles;
  std::vector<GrowingClass> growing;  // In the order of the census.

  // Both are left empty where rows are only copied.
  Space space;
  PointSet points;
};

// The source's number of each of these rows.
Buffer<int64_t> SourceRowsOf(const table::Rows& rows);

// Every labelled row of the source, and any rows that were made, in the parents' space.
struct AllRows {
  // Scans the source for the labelled rows, and appends `made` to them.
  static absl::StatusOr<AllRows> Load(const Job& job, const Parents& parents,
                                      std::vector<table::Block> made = {});

  // The position among these of each parent.
  std::vector<int64_t> PlacesOf(const Parents& parents) const;

  PointSet points;
  Buffer<int64_t> row_numbers;
  Buffer<int32_t> classes;
  double code_penalty = 0;  // Of all the parents together.
};

}  // namespace ballast::resample
