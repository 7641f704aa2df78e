// This turns a table's rows into the points, class by class, that the search for synthetic rows
// examines.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "base/thread_pool.h"
#include "core/evaluate/segments.h"
#include "core/table/columns.h"
#include "core/table/features/matrix.h"
#include "core/table/rows.h"
#include "kernels/neighbors/search.h"

namespace ballast::evaluate {

struct ClassPoints {
  std::string name;
  std::vector<int64_t> rows;
  std::vector<int64_t> queries;    // These are a sample of the rows.
  std::vector<Segments> segments;  // There is one for each query.
};

struct LabelledPoints {
  kernels::Points points() const {
    return {.values = numbers.view(), .codes = codes.data(), .code_columns = code_columns};
  }

  std::vector<ClassPoints> classes;  // This is empty if there is nothing to examine.
  Buffer<double> labels;             // Only a label of numbers is kept.
  table::Matrix numbers;
  Buffer<int32_t> codes;
  int code_columns = 0;
};

// For a label of numbers, its low, middle and high thirds stand in for classes.
enum class LabelKind { kClass, kNumber };

// Reads the points. The result has no classes unless the table has a label of classes and two
// numeric features.
absl::StatusOr<LabelledPoints> ReadPoints(const table::Rows& rows,
                                          std::span<const table::Role> roles, ThreadPool& pool,
                                          LabelKind kind = LabelKind::kClass);

// Drops the copies within each class, and puts classes and rows in an order that depends only on
// their cells. Returns each row's former position.
std::vector<int64_t> SortByContent(LabelledPoints& read, ThreadPool& pool);

// Returns the distinct rows, in an order that looks random and depends only on their cells.
std::vector<int64_t> DistinctByHash(const kernels::Points& points, std::span<const int64_t> rows,
                                    ThreadPool& pool);

// Returns up to `count` of the rows, drawn at random. Copies would repeat one piece of evidence, so
// they are skipped.
std::vector<int64_t> SampleDistinct(const kernels::MatrixView& numbers, std::vector<int64_t> rows,
                                    int64_t count);

}  // namespace ballast::evaluate
