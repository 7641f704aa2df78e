// This counts the missing cells, and the cells whose category has no feature of its own.

#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "arrow/type_fwd.h"

#include "core/table/features/feature_encoder.h"

namespace ballast::model {

struct CellCounts {
  std::string column;  // This is the column's name.
  int64_t missing = 0;
  // This counts the cells whose category was rare or absent in the training rows.
  int64_t rare = 0;
};

// The key is the column's index. Only the columns that have such cells are listed.
using CellCountsByColumn = std::map<int, CellCounts>;

// Adds the cells of some rows of a table with that schema.
void CountCells(const arrow::Schema& schema, const table::FeatureEncoding& encoding,
                const table::Features& features, CellCountsByColumn& counts);

}  // namespace ballast::model
