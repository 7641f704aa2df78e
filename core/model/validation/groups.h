// Which rows must stay in one fold, because each gives the others away.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/train/training_data.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

// What kept rows together in one fold.
struct FoldGroups {
  std::vector<std::string> columns;  // The group column, or else the identifiers that repeat.
  int64_t copies = 0;                // The rows that are copies of an earlier one.
};

struct RowGroups {
  // What folds are made of, for messages.
  std::string_view unit() const { return of_row.empty() ? "row" : "group"; }

  // Each row's group, numbered from 0 without gaps. Empty if every row stands alone.
  std::vector<int32_t> of_row;
  FoldGroups causes;
};

// Joins the rows that share a value of the group column or, without one, of an identifier, and the
// rows that are copies of each other. `encoding` is that of the whole table.
//
// InvalidArgument if the table holds rows made by oversampling, which no grouping can keep from
// their parents, if probabilities are wanted and a class has been filled up with copies, or if
// several identifiers together link too many rows for folds to be made.
absl::StatusOr<RowGroups> GroupRows(const TrainingData& data,
                                    const table::FeatureEncoding& encoding,
                                    const TrainOptions& options, Runtime& runtime);

}  // namespace ballast::model
