// This step of training corrects imbalance. It oversamples the rows, and weighs the classes.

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
  // This has each class's factor of C, with the new rows counted.
  std::vector<double> class_weights;
};

// Makes the new rows and the class weights for `real`, which are some or all of the examples of
// `data`. New rows are numbered after the source's. Only oversampling leases a device.
absl::StatusOr<Balanced> Balance(const Examples& real, const TrainingData& data,
                                 const BalanceOptions& options, uint64_t seed, Runtime& runtime);

// Returns each class's factor of C, given the number of training rows in each class.
absl::StatusOr<std::vector<double>> WeighClasses(const table::Classes& classes,
                                                 const LearningTask& task,
                                                 const BalanceOptions& options, Runtime& runtime);

}  // namespace ballast::model
