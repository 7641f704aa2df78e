// This decides which rows must stay in one fold, because training on one would give away the
// others.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/train/training_data.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

// Records what kept rows together in one fold.
struct FoldGroups {
  // This is the group column, or else the identifiers that repeat.
  std::vector<std::string> columns;
  int64_t copies = 0;  // This counts the rows that are copies of an earlier one.
  std::string time;    // This is the column that the folds follow, if they are not shuffled.
  std::vector<std::string> date_columns;  // If they are shuffled, these columns hold dates.
};

struct RowGroups {
  // Returns what folds are made of, for messages.
  std::string_view unit() const {
    if (!instants.empty()) return "instant";
    return of_row.empty() ? "row" : "group";
  }

  // This has each row's group, numbered from 0 without gaps. It is empty if no rows are grouped.
  std::vector<int32_t> of_row;
  // If the folds follow time, this has each row's rank in time, and no rows are grouped.
  std::vector<int32_t> instants;
  FoldGroups causes;
};

// Joins the rows that share a value of the group column or, without one, of an identifier, and the
// rows that are copies of each other. With a time column, it ranks the rows instead. `encoding` is
// that of the whole table.
//
// It returns the errors of RankInTime, and InvalidArgument in three more cases: the table holds
// rows made by oversampling, which no grouping can keep from their parents; probabilities are
// wanted and a class has been filled up with copies; or several identifiers together link too many
// rows for folds to be made.
absl::StatusOr<RowGroups> GroupRows(const TrainingData& data,
                                    const table::FeatureEncoding& encoding,
                                    bool wants_probabilities, Runtime& runtime);

}  // namespace ballast::model
