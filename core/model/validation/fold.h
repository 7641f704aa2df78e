// This prepares the rows that one fold's machines are trained and measured on. Its medians,
// scaling, categories, class weights and new rows all come from its training rows alone.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/train/features.h"
#include "core/model/train/training_data.h"
#include "core/model/validation/candidate.h"
#include "core/runtime/runtime.h"
#include "core/svm/folds.h"

namespace ballast::model {

// Holds what a remedy does to the training rows. Every C and gamma shares it.
struct AppliedRemedy {
  EncodedExamples new_rows;
  std::optional<std::vector<int32_t>> kept;  // These two are as in Balanced.
  std::vector<double> class_weights;
  absl::Status nu_status;  // This is an error if a nu-SVC cannot reach its nu on these rows.
};

struct Fold {
  int64_t bytes() const;

  EncodedExamples training;
  EncodedExamples held_out;
  std::vector<int32_t> held_out_rows;  // These are indices into the examples.
  // There is one entry for each remedy. An error means that these rows do not suit that remedy.
  std::vector<absl::StatusOr<AppliedRemedy>> remedies;
};

// Returns whether an error of resampling is one that other rows might not cause.
bool IsCausedByRows(const absl::Status& status);

// Prepares one fold. Of `solver` it needs the seed and nu. Only resampling warns, and leases a
// device.
absl::StatusOr<Fold> PrepareFold(const TrainingData& data, const BalanceOptions& balance,
                                 const svm::SolverOptions& solver, std::span<const Remedy> remedies,
                                 svm::Split split, Runtime& runtime);

}  // namespace ballast::model
