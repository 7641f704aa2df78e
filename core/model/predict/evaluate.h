// This measures how good a model is on a labelled table.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "base/request_fields.h"
#include "core/evaluate/measures.h"
#include "core/evaluate/probabilities.h"
#include "core/io/source.h"
#include "core/model/cell_counts.h"
#include "core/model/model.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

struct EvaluateOptions {
  // For a model of two classes, this names the positive one, as table::Classes::Find expects. If it
  // is empty, the model's own is used. If the model has none, ChoosePositive decides from the rows.
  std::string positive;
  RequestFields fields;  // The options that are read where they are used.
};

struct Evaluation {
  int64_t rows = 0;  // This counts the rows that have a label.
  int64_t unlabelled = 0;
  CellCountsByColumn cells;
  evaluate::Measures measures;
  // This covers the model's classes, and one more for all the labels that the model lacks. It is
  // empty for regression.
  evaluate::Confusion confusion;
  // These three are for a model of two classes. The last is empty without probabilities.
  std::optional<int32_t> positive;
  std::vector<evaluate::CurvePoint> curve;
  std::vector<evaluate::ReliabilityBin> reliability;
  // A multi-label model has one of these for each label, whose class 0 is the rows that have it.
  // The four members above then describe all pairs of a row and a label together, in the same way.
  std::vector<Evaluation> labels;
};

// Returns the class that the options name, or else the model's own positive class, if there is one.
// It reads no rows.
absl::StatusOr<std::optional<int32_t>> StatedPositive(const Model& model,
                                                      const EvaluateOptions& options);

// Measures predictions among `class_count` classes. A row of any other class must have
// `class_count` as its actual class. `decisions` is empty, or is row-major as a machine makes it.
// With two classes, `positive` must be set.
Evaluation MeasurePredictions(std::span<const int32_t> actual, std::span<const int32_t> predicted,
                              std::vector<double> decisions, int class_count,
                              std::optional<int32_t> positive);

// Adds the measures of each row's probability of being of the evaluation's positive class.
void AddProbabilities(std::span<const int32_t> actual, std::span<const double> chances,
                      Evaluation& evaluation);

// Measures each of several labels, and takes the micro and macro means. The three spans are
// row-major, with a value for each label. `chances` is empty without probabilities.
Evaluation MeasureLabels(std::span<const uint8_t> actual, std::span<const double> decisions,
                         std::span<const double> chances, int label_count);

// Measures the model on the source. It fails if no row has a label, or if oversampling made some of
// the rows.
absl::StatusOr<Evaluation> Evaluate(const Model& model, const io::Source& source,
                                    const EvaluateOptions& options, Runtime& runtime);

}  // namespace ballast::model
