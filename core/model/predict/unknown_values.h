// These functions check for labels and categories that a model has never seen. A few are normal in
// new rows. A column that holds nothing else is probably coded differently than in training, and
// the scores would be wrong.

#pragma once

#include "absl/status/status.h"

#include "core/model/cell_counts.h"
#include "core/model/model.h"
#include "core/model/predict/column_mapping.h"
#include "core/model/scores.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

// Takes the counts of all the `rows` that were predicted. Fails for a column that is plainly
// recoded, unless `is_allowed`. Warns of any other column in which no category is known.
absl::Status CheckCategories(const ColumnMapping& mapping, const CellCountsByColumn& counts,
                             int64_t rows, bool is_allowed, Runtime& runtime);

// Fails if no label is one of the model's classes, unless `is_allowed`. Warns if some are not.
absl::Status CheckLabels(const Model& model, const ColumnMapping& mapping, const Scores& scores,
                         bool is_allowed, Runtime& runtime);

}  // namespace ballast::model
