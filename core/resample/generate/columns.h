// The ways to make one column of new rows from the same column of their parents.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/resample/generate/domains.h"
#include "core/resample/generate/parent_cells.h"
#include "core/resample/generate/sampling_table.h"
#include "core/resample/generate/vote_choices.h"

namespace ballast::resample {

// Returns a cell for each origin, of the parents' type. Thread-safe.
using ColumnMaker = std::function<absl::StatusOr<ArrayPtr>(const Origins&)>;

ColumnMaker CopyBase(ParentCells parents);
ColumnMaker CopyNearerParent(ParentCells parents);
ColumnMaker LeaveNull(std::shared_ptr<arrow::DataType> type);

// Copies the cell of the parent that gives a new row its flags.
ColumnMaker CopyFlag(ParentCells parents, std::shared_ptr<const Domains> domains);

// The cell of a neighbour of the base that has their commonest choice. A tie goes to the first of
// the tied choices, from the neighbour that the row steps toward onwards. `neighbors` must outlive
// the result.
ColumnMaker Vote(ParentCells parents, std::shared_ptr<const Choices> choices,
                 const NeighborLists& neighbors);

// How the numbers of a column leave their base's.
struct Interpolation {
  int64_t feature = 0;    // The first of the feature matrix's columns that this column fills.
  bool by_noise = false;  // Otherwise they take the row's step toward its neighbour.
  std::shared_ptr<const Domains> domains;  // What they keep to. Null for nothing but their type.
};

// Integers and decimals are rounded to the nearest, and no value leaves its type's range. A cell is
// missing where the base's is, and is the base's where only the neighbour's is missing.
absl::StatusOr<ColumnMaker> MoveNumbers(const ArrayPtr& parents,
                                        const Interpolation& interpolation);

// The same for numbers that are stored as text, with that decimal mark. They are integers if all
// the parents' are, and amounts are written as the parents' are.
absl::StatusOr<ColumnMaker> MoveNumbersInText(const ParentCells& parents, char decimal,
                                              const Interpolation& interpolation);

// The same for each element of a vector. Sparse parents give a sparse row, and noise leaves a
// sparse vector's zeros alone. Fails as CheckMovable does.
absl::StatusOr<ColumnMaker> MoveVectors(const ParentCells& parents,
                                        const Interpolation& interpolation);

// Elements are moved as float64, so a list with an integer from 2^53 up is refused. Cells of any
// other type pass.
absl::Status CheckMovable(const ArrayPtr& cells);

}  // namespace ballast::resample
