// Counting the cells that hold no number, or no category with a feature of its own.

#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "arrow/type_fwd.h"

#include "core/table/features/feature_encoder.h"

namespace ballast::model {

struct CellCounts {
  std::string column;  // Its name.
  int64_t missing = 0;
  int64_t rare = 0;  // Of a category that was rare in the training rows, or absent from them.
};

// By the column's index. Only the columns that have such cells are listed.
using CellCountsByColumn = std::map<int, CellCounts>;

// Adds the cells of some rows of a table with that schema.
void CountCells(const arrow::Schema& schema, const table::FeatureEncoding& encoding,
                const table::Features& features, CellCountsByColumn& counts);

}  // namespace ballast::model
