// The first step of training: reading the table, and settling its label and its columns' roles.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/model/model.h"
#include "core/model/train/examples.h"
#include "core/model/train/options.h"
#include "core/runtime/runtime.h"
#include "core/table/columns.h"

namespace ballast::model {

// How the columns of a table become features. The whole table and each of its folds share this.
struct FeatureColumns {
  std::vector<table::Role> roles;  // One for each column.
  table::Scaling scaling = table::Scaling::kNone;
  bool precomputed = false;   // Whether the features are kernel values.
  bool serial_first = false;  // As in Model.
  // Whether vectors that list nothing may be the only feature, as LIBSVM allows.
  bool allows_empty_vectors = false;
};

struct TrainingData {
  Examples examples;
  FeatureColumns columns;
  int64_t source_rows = 0;  // This includes the rows that are no examples.
  bool is_libsvm_text = false;
  // Only what the model says of the table's columns and label is filled in.
  Model model;
};

// Checks the columns that the options name, without reading a row.
absl::Status CheckColumns(const io::Source& source, const TrainOptions& options);

// Reads the whole source into memory. Only the options that concern columns and classes matter.
absl::StatusOr<TrainingData> ReadTrainingData(const io::Source& source, const TrainOptions& options,
                                              Runtime& runtime);

}  // namespace ballast::model
