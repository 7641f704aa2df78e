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
#include "core/model/model.h"
#include "core/runtime/runtime.h"
#include "core/table/vocabulary.h"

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
absl::StatusOr<std::optional<int32_t>> NamedPositive(const table::Vocabulary& classes,
                                                     const EvaluateOptions& options);

// Of predictions among `class_count` classes. A row of any other class has that number itself.
// `decisions` is row-major, as a machine makes them, or empty. Two classes have a `positive`.
Evaluation MeasurePredictions(std::span<const int32_t> actual, std::span<const int32_t> predicted,
                              std::vector<double> decisions, int class_count,
                              std::optional<int32_t> positive);

// What turns a decision value between two classes into the positive one's score.
constexpr double ScoreSign(int32_t positive) { return positive == 0 ? 1 : -1; }

// Warns if lineage marks some of the source's rows as made by oversampling.
absl::Status WarnOfSyntheticRows(const io::Source& source, Runtime& runtime);

// Fails if no row has a label. Warns of rows without one, and of rows that oversampling made.
absl::StatusOr<Evaluation> Evaluate(const Model& model, const io::Source& source,
                                    const EvaluateOptions& options, Runtime& runtime);

}  // namespace ballast::model
