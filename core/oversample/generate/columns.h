// The ways to make one column of new rows from the same column of their parents.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/oversample/generate/parent_cells.h"
#include "core/oversample/generate/recipe.h"

namespace ballast::oversample {

// Returns a cell for each origin, of the parents' type. Thread-safe.
using ColumnMaker = std::function<absl::StatusOr<ArrayPtr>(const Origins&)>;

ColumnMaker CopyBase(ParentCells parents);
ColumnMaker CopyNearerParent(ParentCells parents);
ColumnMaker LeaveNull(std::shared_ptr<arrow::DataType> type);

// The commonest value among the base's neighbours. A tie goes to the first of the tied values, from
// the neighbour that the row steps toward onwards. `neighbors` must outlive the result.
absl::StatusOr<ColumnMaker> Vote(ParentCells parents, const NeighborLists& neighbors);

// How the numbers of a column leave their base's: by the row's step toward its neighbour, or, if
// this is set, by the noise of the feature matrix's columns from this one on.
using NoiseFeature = std::optional<int64_t>;

// Integers and decimals are rounded to the nearest, and no value leaves its type's range. A cell is
// missing where the base's is, and is the base's where only the neighbour's is missing.
absl::StatusOr<ColumnMaker> MoveNumbers(const ArrayPtr& parents, NoiseFeature noise);

// The same for each element of a vector. Sparse parents give a sparse row, and noise leaves a
// sparse vector's zeros alone. Fails as CheckMovable does.
absl::StatusOr<ColumnMaker> MoveVectors(const ParentCells& parents, NoiseFeature noise);

// Elements are moved as float64, so a list with an integer from 2^53 up is refused. Cells of any
// other type pass.
absl::Status CheckMovable(const ArrayPtr& cells);

}  // namespace ballast::oversample
