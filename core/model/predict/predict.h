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
  // This has a row for each input row, in order. Its columns are `prediction`, of the model's label
  // type, and then any probabilities and decision values. Its metadata is for WritePredictions.
  std::shared_ptr<arrow::Table> table;
  Scores scores;
  CellCountsByColumn cells;
  // These are filled only with `keep_labels`. For a classifier, they hold each row's predicted
  // class and its actual one, which may be table::kMissing or table::kUnseen. For regression, they
  // hold each row's actual number, or NaN.
  std::vector<int32_t> row_classes;
  std::vector<int32_t> actual_classes;
  std::vector<double> actual_numbers;
};

// Returns FailedPrecondition if the options ask for something that the model lacks.
absl::Status CheckOptions(const Model& model, const PredictOptions& options);

// Predicts every row of the source, which should have been opened with ExpectedTableOf(model). It
// finds the model's columns by name, or by position if either table has no header. It streams the
// source in large blocks, and holds a device only while it predicts one.
absl::StatusOr<PredictResult> Predict(const Model& model, const io::Source& source,
                                      const PredictOptions& options, Runtime& runtime);

}  // namespace ballast::model
