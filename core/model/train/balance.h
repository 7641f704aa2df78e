// This step of training corrects imbalance. It resamples the rows, and weighs the classes.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/train/examples.h"
#include "core/model/train/options.h"
#include "core/model/train/training_data.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

struct Balanced {
  // This is set only if the options oversample, and at least two classes have rows.
  std::optional<Examples> new_rows;
  // If some rows are left out, this lists the others in ascending order. The new rows are numbered
  // after the real ones.
  std::optional<std::vector<int32_t>> kept;
  // This has each class's factor of C, by the rows that result. It is laid out as in
  // svm::SolverOptions.
  std::vector<double> class_weights;
};

// Makes the new rows and the class weights for `real`, which are some or all of the examples of
// `data`. New rows are numbered after the source's. Only resampling leases a device.
absl::StatusOr<Balanced> Balance(const Examples& real, const TrainingData& data,
                                 const BalanceOptions& options, uint64_t seed, Runtime& runtime);

// Returns each class's factor of C, given the rows that are trained on.
absl::StatusOr<std::vector<double>> WeighClasses(const Examples& examples, const LearningTask& task,
                                                 const BalanceOptions& options, Runtime& runtime);

}  // namespace ballast::model
