// From a model and a raw table to predictions.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/model/model.h"
#include "core/runtime/runtime.h"

namespace ballast::io {
class Source;
}

namespace ballast::model {

struct PredictOptions {
  // Adds a float64 column for each pair of classes, positive for the pair's first: `decision` if
  // there are two classes, else `decision_A_vs_B`.
  bool decision_values = false;
};

// How predictions compare with the input's own labels. Classes are in the model's order.
struct Confusion {
  int64_t rows() const;  // With a label, known to the model or not.
  int64_t correct() const;
  int64_t RowsOf(int actual) const;

  std::vector<std::vector<int64_t>> counts;  // By actual class, then predicted class.
  int64_t unknown = 0;                       // Rows of a class that the model lacks; all wrong.
};

struct PredictResult {
  // A row for each input row, in order: `prediction`, typed like the training label, then any
  // decision values.
  std::shared_ptr<arrow::Table> table;
  std::vector<int64_t> predicted;      // The rows given to each class, in the model's order.
  std::optional<Confusion> confusion;  // If the input has the label column, with a label in it.
};

// Finds the model's columns in the source by name, or by position if either table has no header.
// Streams the source in large blocks, and holds a device only while it predicts one.
absl::StatusOr<PredictResult> Predict(const Model& model, const io::Source& source,
                                      const PredictOptions& options, Runtime& runtime);

}  // namespace ballast::model
