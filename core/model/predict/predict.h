// This applies a model to a raw table.

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/model/cell_counts.h"
#include "core/model/model.h"
#include "core/model/predict/predictions.h"
#include "core/model/scores.h"
#include "core/runtime/runtime.h"

namespace ballast::io {
class Source;
}

namespace ballast::model {

struct PredictResult {
  // This has a row for each input row, in order. Its columns are any kept ones, `prediction`, of
  // the model's label type, and then any probabilities, decision values and reasons. Write it with
  // WritePredictions, which knows its metadata and any further columns.
  std::shared_ptr<arrow::Table> table;
  Scores scores;
  CellCountsByColumn cells;
  int64_t bad_rows = 0;  // These got a null prediction, and are not in the scores.
  // These are filled only with `keep_labels`. For a classifier, they hold each row's predicted
  // class and its actual one, which may be table::kMissing or table::kUnseen. For regression, they
  // hold each row's actual number, or NaN.
  std::vector<int32_t> row_classes;
  std::vector<int32_t> actual_classes;
  std::vector<double> actual_numbers;
  // For a multi-label model, a row's actual class only tells whether its labels are missing. This
  // has the labels of the other rows, as in Examples::row_labels.
  std::vector<uint8_t> actual_labels;
};

// Returns FailedPrecondition if the options ask for something that the model lacks.
absl::Status CheckOptions(const Model& model, const PredictOptions& options);

// Returns what a prediction with these options expects of its table.
io::ExpectedTable ExpectedTableFor(const Model& model, const PredictOptions& options);

// Checks the columns that the options keep, without reading a row.
absl::Status CheckKeptColumns(const Model& model, const io::Source& source,
                              const PredictOptions& options);

// Predicts every row of the source, which should have been opened with ExpectedTableFor. It
// finds the model's columns by name, or by position if either table has no header. It streams the
// source in large blocks, and holds a device only while it predicts one.
absl::StatusOr<PredictResult> Predict(const Model& model, const io::Source& source,
                                      const PredictOptions& options, Runtime& runtime);

}  // namespace ballast::model
