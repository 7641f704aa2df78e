// This is the second step of training. It fits the encoder to rows, and makes their matrix of
// features.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "core/model/cell_counts.h"
#include "core/model/formats/export.h"
#include "core/model/train/training_data.h"
#include "core/runtime/runtime.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/features/matrix.h"

namespace ballast::model {

struct FittedFeatures {
  table::FeatureEncoding encoding;
  // These are the features of the fitted rows. With a precomputed kernel, serial numbers come
  // first.
  table::Matrix features;
  CellCountsByColumn cells;
};

// Holds examples as a solver takes them. The buffers are as in Examples.
struct EncodedExamples {
  int64_t bytes() const;

  table::Matrix features;
  Buffer<int32_t> classes;
  Buffer<double> targets;
  Buffer<double> weights;
  Buffer<uint8_t> labels;
};

// Fits the encoder to the rows, and encodes them. It returns InvalidArgument if no feature is left,
// and ResourceExhausted if the job cannot hold the features.
absl::StatusOr<FittedFeatures> FitFeatures(const table::Rows& rows, const FeatureColumns& columns,
                                           Runtime& runtime);

// Applies a fitted encoding to other rows of the same table.
absl::StatusOr<table::Matrix> FeaturesOf(const table::Rows& rows, const FeatureColumns& columns,
                                         const table::FeatureEncoding& encoding, Runtime& runtime);

// Fits all the examples. It also checks a precomputed kernel's shape, and that a file of that
// format could hold the model, so that training fails before it solves.
absl::StatusOr<FittedFeatures> FitTable(const TrainingData& data, ModelFormat format,
                                        Runtime& runtime);

// Returns the parts of the model that the table and its encoding decide.
Model ModelWithoutMachine(const TrainingData& data, const table::FeatureEncoding& encoding);

// Returns the number of features that summaries report. For LIBSVM text, that is the largest index.
int64_t ReportedFeatureCount(const TrainingData& data, const table::FeatureEncoding& encoding);

// Returns each row's number in its source.
std::vector<int64_t> RowNumbers(const table::Rows& rows);

}  // namespace ballast::model
