// From a model and a labelled table to how good the model is.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/evaluate/measures.h"
#include "core/io/source.h"
#include "core/model/cell_counts.h"
#include "core/model/model.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

struct EvaluateOptions {
  // For a model of two classes, as table::Classes::Find takes it. Empty: the model's own, or for
  // a model without one, what ChoosePositive makes of the rows.
  std::string positive;
  bool allow_synthetic = false;       // Whether the rows may seem to be made by oversampling.
  bool allow_new_categories = false;  // As in PredictOptions.
};

struct Evaluation {
  int64_t rows = 0;  // With a label.
  int64_t unlabelled = 0;
  CellCountsByColumn cells;
  evaluate::Measures measures;
  // Of the model's classes, and one more for all that it lacks. Empty for regression.
  evaluate::Confusion confusion;
  // These two are for a model of two classes.
  std::optional<int32_t> positive;
  std::vector<evaluate::CurvePoint> curve;
};

// The class that the options name or else the model's own, if there is one. Needs no rows.
absl::StatusOr<std::optional<int32_t>> StatedPositive(const Model& model,
                                                      const EvaluateOptions& options);

// Of predictions among `class_count` classes. A row of any other class has that number itself.
// `decisions` is row-major, as a machine makes them, or empty. Two classes have a `positive`.
Evaluation MeasurePredictions(std::span<const int32_t> actual, std::span<const int32_t> predicted,
                              std::vector<double> decisions, int class_count,
                              std::optional<int32_t> positive);

// Fails if no row has a label, or if oversampling made some of the rows.
absl::StatusOr<Evaluation> Evaluate(const Model& model, const io::Source& source,
                                    const EvaluateOptions& options, Runtime& runtime);

}  // namespace ballast::model
