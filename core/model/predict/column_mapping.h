#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/source.h"
#include "core/model/model.h"
#include "core/model/predict/units.h"
#include "core/runtime/runtime.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/label_sets.h"

namespace ballast::model {

// Says where a model's columns are in the table that it is applied to.
struct ColumnMapping {
  // This is the table, read as the model's training table was.
  std::shared_ptr<const io::Source> source;
  std::map<int, UsualUnit> units;  // As in TrainedReading.
  // These are the table's columns to scan. The members below refer to that scan.
  std::vector<int> columns;
  std::shared_ptr<arrow::Schema> schema;
  table::FeatureEncoding encoding;
  std::optional<int> label;
  // This is empty unless the table has all of the model's `label_columns`.
  std::vector<int> label_columns;
  // If true, the label was chosen only because the table has one column more than the model uses.
  bool label_is_guessed = false;
  // If true, the last numeric column is a vector that may have any size, as in LIBSVM text.
  bool any_width = false;
  // If true, the machine numbers these features from 1.
  bool shifted = false;
};

// Finds columns by name. If either table has no header, they must instead be the training table's
// in order, with or without the label. An imported model takes the table's vector column, or else
// all its columns but the label, and warns of what it has to guess.
absl::StatusOr<ColumnMapping> MapColumns(const Model& model, const io::Source& source,
                                         Runtime& runtime);

// Returns where the mapping's scan has the labels of a multi-label model. It has no columns if the
// table lacks them.
table::LabelSets LabelSetsOf(const Model& model, const ColumnMapping& mapping);

}  // namespace ballast::model
