// These functions read new rows as a model's training table was read. A few new rows cannot show
// whether `1,125` has three decimals or whether `None` is a category, so the model's record
// decides.

#pragma once

#include <map>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "core/io/expected_table.h"
#include "core/io/source.h"
#include "core/model/model.h"
#include "core/model/predict/units.h"
#include "core/table/value_matcher.h"

namespace ballast::model {

// Returns what the model expects of a table. Open a table that it will score with this as
// ReadOptions::expected, so that text is read by the model's record.
io::ExpectedTable ExpectedTableOf(const Model& model);

struct TrainedReading {
  std::shared_ptr<const io::Source> source;
  // This has the source's columns whose cells may differ in their unit.
  std::map<int, UsualUnit> units;
};

// Does the same for the cells that a source has already typed. `places` gives the source's column
// for each of the model's. In the result, numbers that are stored as text carry their decimal mark,
// and the values that training was told are missing are null. It returns InvalidArgument if a
// column's decimal mark is in doubt, or if it may have another unit than it had in training.
absl::StatusOr<TrainedReading> ReadAsTrained(const io::Source& source, const Model& model,
                                             const io::ColumnPlaces& places,
                                             const Progress& progress);

// Finds the categories of one of the model's columns. The column must outlive the result.
table::ValueMatcher CategoryMatcher(const table::CategoricalColumn& column, bool exact_text,
                                    char decimal = '.');

}  // namespace ballast::model
