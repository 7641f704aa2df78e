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

// Prepare's first step. Fills in the result's rows, roles and scaling, and what its model says of
// the columns and the label.
absl::StatusOr<Examples> ReadExamples(const io::Source& source, const TrainOptions& options,
                                      Runtime& runtime, TrainResult& result);

// Its second: fits the model's encoding, counts the result's features, and returns them.
absl::StatusOr<table::Matrix> FitFeatures(const table::Rows& rows, const TrainOptions& options,
                                          Runtime& runtime, TrainResult& result);

// Applies such an encoding to other rows of the same table.
absl::StatusOr<table::Matrix> FeaturesOf(const table::Rows& rows, const table::Encoding& encoding,
                                         Runtime& runtime);

// Each class's factor of C, for a classifier that is trained on so many rows of each.
absl::StatusOr<std::vector<double>> WeighClasses(const table::Classes& classes,
                                                 const TrainOptions& options, Runtime& runtime);

// Fills in all of `result` that does not depend on the solver. The table is freed on return.
absl::StatusOr<Problem> Prepare(const io::Source& source, const TrainOptions& options,
                                Runtime& runtime, TrainResult& result);

}  // namespace ballast::model
