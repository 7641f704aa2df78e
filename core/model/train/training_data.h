// This is the first step of training. It reads the table, and decides its label and its columns'
// roles.

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/model/model.h"
#include "core/model/train/examples.h"
#include "core/model/train/options.h"
#include "core/runtime/runtime.h"
#include "core/table/columns.h"

namespace ballast::model {

// Says how the columns of a table become features. The whole table and each of its folds share
// this.
struct FeatureColumns {
  std::vector<table::Role> roles;  // There is one for each column.
  table::Scaling scaling = table::Scaling::kNone;
  bool precomputed = false;   // If true, the features are kernel values.
  bool serial_first = false;  // See Model.
  // If true, vectors with no entries may be the only feature, as LIBSVM allows.
  bool allows_empty_vectors = false;
};

struct TrainingData {
  LearningTask task;
  Examples examples;
  FeatureColumns columns;
  // These three are as in ColumnOptions.
  std::string group;
  std::string time;
  std::optional<DateOrder> date_order;
  int64_t source_rows = 0;  // This includes the rows that training leaves out.
  bool is_libsvm_text = false;
  // Only what the model says of the table's columns and label is filled in.
  Model model;
};

// Checks the columns that the options name, without reading a row.
absl::Status CheckColumns(const io::Source& source, const LearningTask& task,
                          const ColumnOptions& options);

// Returns ResourceExhausted if the first of a table's rows already exceed training's share of the
// memory. The error estimates from them what the job needs for `all_rows`, and calls them `kind`.
absl::Status CheckTableMemory(const table::Rows& so_far, int64_t all_rows, std::string_view kind,
                              const Runtime& runtime);

// Reads the whole source into memory.
absl::StatusOr<TrainingData> ReadTrainingData(const io::Source& source, const LearningTask& task,
                                              const ColumnOptions& options, Runtime& runtime);

}  // namespace ballast::model
