// What one fold's machines are trained and measured on. Its medians, scaling, categories, class
// weights and new rows all come from its training rows alone.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/train/features.h"
#include "core/model/train/training_data.h"
#include "core/model/validation/candidate.h"
#include "core/runtime/runtime.h"
#include "core/svm/folds.h"

namespace ballast::model {

// What a remedy adds to the training rows. Every C and gamma shares it.
struct AppliedRemedy {
  EncodedExamples new_rows;
  std::vector<double> class_weights;
  absl::Status nu_status;  // An error if a nu-SVC cannot reach its nu on these rows.
};

struct Fold {
  int64_t bytes() const;

  EncodedExamples training;
  EncodedExamples held_out;
  std::vector<int32_t> held_out_rows;  // Among the examples.
  // For each remedy. An error is one that these rows cause for that remedy alone.
  std::vector<absl::StatusOr<AppliedRemedy>> remedies;
};

// Whether an error of oversampling is one that other rows might not cause.
bool IsCausedByRows(const absl::Status& status);

// `options` have their defaults. Only oversampling warns, and leases a device.
absl::StatusOr<Fold> PrepareFold(const TrainingData& data, const TrainOptions& options,
                                 std::span<const Remedy> remedies, svm::Split split,
                                 Runtime& runtime);

}  // namespace ballast::model
