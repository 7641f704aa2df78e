// From a model and a labelled table to how good the model is.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/evaluate/measures.h"
#include "core/io/source.h"
#include "core/model/model.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

struct EvaluateOptions {
  // For a model of two classes, as table::Classes::Find takes it. Empty: that with fewer rows.
  std::string positive;
};

struct Evaluation {
  int64_t rows = 0;  // With a label.
  evaluate::Measures measures;
  // Of the model's classes, and one more for all that it lacks. Empty for regression.
  evaluate::Confusion confusion;
  // These two are for a model of two classes.
  std::optional<int32_t> positive;
  std::vector<evaluate::CurvePoint> curve;
};

// The class that the options name, if they name one. Needs no rows.
absl::StatusOr<std::optional<int32_t>> NamedPositive(const Model& model,
                                                     const EvaluateOptions& options);

// Fails if no row has a label. Warns of rows without one, and of rows that oversampling made.
absl::StatusOr<Evaluation> Evaluate(const Model& model, const io::Source& source,
                                    const EvaluateOptions& options, Runtime& runtime);

}  // namespace ballast::model
