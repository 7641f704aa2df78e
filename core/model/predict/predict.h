// From a model and a raw table to predictions.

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
  // A row for each input row, in order: `prediction`, of the model's label type, then any
  // probabilities and decision values. Its metadata is for WritePredictions.
  std::shared_ptr<arrow::Table> table;
  Scores scores;
  CellCountsByColumn cells;
  // These are filled for `keep_labels`. Each row has its predicted class and its own, which may be
  // table::kMissing or table::kUnseen; or for regression its own number, or NaN.
  std::vector<int32_t> row_classes;
  std::vector<int32_t> actual_classes;
  std::vector<double> actual_numbers;
};

// FailedPrecondition if they ask for what the model lacks.
absl::Status CheckOptions(const Model& model, const PredictOptions& options);

// Finds the model's columns in the source by name, or by position if either table has no header.
// Open the source with ExpectedTableOf(model).
// Streams the source in large blocks, and holds a device only while it predicts one.
absl::StatusOr<PredictResult> Predict(const Model& model, const io::Source& source,
                                      const PredictOptions& options, Runtime& runtime);

}  // namespace ballast::model
