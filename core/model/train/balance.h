// The step of training that answers imbalance: it oversamples the rows, and weighs the classes.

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
  // Unset unless the options oversample, and at least two classes have rows.
  std::optional<Examples> new_rows;
  std::vector<double> class_weights;  // Each class's factor of C, with the new rows counted.
};

// New rows are numbered from `first_row`. Only oversampling leases a device.
absl::StatusOr<Balanced> Balance(const Examples& real, const FeatureColumns& columns,
                                 const TrainOptions& options, int64_t first_row, Runtime& runtime);

// Each class's factor of C, for a classifier that is trained on so many rows of each.
absl::StatusOr<std::vector<double>> WeighClasses(const table::Classes& classes,
                                                 const TrainOptions& options, Runtime& runtime);

}  // namespace ballast::model
