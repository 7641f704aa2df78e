// The first half of training: from a table to what the solver is given.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "core/io/source.h"
#include "core/model/examples.h"
#include "core/model/train.h"
#include "core/runtime/runtime.h"
#include "core/table/matrix.h"

namespace ballast::model {

// The buffers are those of Examples.
struct Problem {
  table::Matrix features;  // With a precomputed kernel, serial numbers come first.
  Buffer<int32_t> classes;
  Buffer<double> targets;
  Buffer<double> weights;
  std::vector<int64_t> source_rows;  // Each row's number in the source. New rows follow its last.
};

// The first step. Fills in the result's rows, roles and scaling, and what its model says of
// the columns and the label.
absl::StatusOr<Examples> ReadExamples(const io::Source& source, const TrainOptions& options,
                                      Runtime& runtime, TrainResult& result);

// The second step: fits the model's encoding, counts the result's features and cells, and returns
// the features. With a precomputed kernel, serial numbers come first.
absl::StatusOr<table::Matrix> FitFeatures(const table::Rows& rows, const TrainOptions& options,
                                          Runtime& runtime, TrainResult& result);

// Applies such a model's encoding to other rows of the same table.
absl::StatusOr<table::Matrix> FeaturesOf(const table::Rows& rows, const Model& model,
                                         Runtime& runtime);

// FitFeatures on all the examples of a source. Also sets the result's options, and checks that the
// model fits their format.
absl::StatusOr<table::Matrix> FitTable(const io::Source& source, const Examples& examples,
                                       const TrainOptions& options, Runtime& runtime,
                                       TrainResult& result);

// Each class's factor of C, for a classifier that is trained on so many rows of each.
absl::StatusOr<std::vector<double>> WeighClasses(const table::Classes& classes,
                                                 const TrainOptions& options, Runtime& runtime);

// The last step: adds the new rows that the result's options ask for, and fills in its classes. The
// examples' table is freed on return.
absl::StatusOr<Problem> MakeProblem(const io::Source& source, Examples examples,
                                    table::Matrix features, Runtime& runtime, TrainResult& result);

}  // namespace ballast::model
