// The second step of training: fitting the encoder to rows, and making their matrix of features.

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
  // Those of the rows that it was fitted to. With a precomputed kernel, serial numbers come first.
  table::Matrix features;
  CellCountsByColumn cells;
};

// Examples as a solver takes them. The buffers are as in Examples.
struct EncodedExamples {
  int64_t bytes() const;

  table::Matrix features;
  Buffer<int32_t> classes;
  Buffer<double> targets;
  Buffer<double> weights;
};

// InvalidArgument if no feature is left, and ResourceExhausted if the job cannot hold them.
absl::StatusOr<FittedFeatures> FitFeatures(const table::Rows& rows, const FeatureColumns& columns,
                                           Runtime& runtime);

// Applies a fitted encoding to other rows of the same table.
absl::StatusOr<table::Matrix> FeaturesOf(const table::Rows& rows, const FeatureColumns& columns,
                                         const table::FeatureEncoding& encoding, Runtime& runtime);

// Fits all the examples. It also checks a precomputed kernel's shape, and that a file of that
// format could hold the model, so that training fails before it solves.
absl::StatusOr<FittedFeatures> FitTable(const TrainingData& data, Format format, Runtime& runtime);

// The model as far as the table and its encoding settle it.
Model ModelWithoutMachine(const TrainingData& data, const table::FeatureEncoding& encoding);

// The number of features that summaries report. For LIBSVM text, that is the largest index.
int64_t ReportedFeatureCount(const TrainingData& data, const table::FeatureEncoding& encoding);

// Each row's number in its source.
std::vector<int64_t> RowNumbers(const table::Rows& rows);

}  // namespace ballast::model
