// These functions run undersampling as a step of training.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/train/examples.h"
#include "core/model/train/options.h"
#include "core/model/train/training_data.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

// Checks what needs no data.
absl::Status Validate(const LearningTask& task, const Undersampling& options);

// Returns the positions of the examples that are kept, in ascending order. Distances use the
// model's features and its kind of scaling. The methods that remove overlapping rows spare the
// smallest class, unless the examples were `oversampled`, which hides that class.
absl::StatusOr<std::vector<int32_t>> Undersample(const Examples& examples,
                                                 const FeatureColumns& columns,
                                                 const Undersampling& options, bool oversampled,
                                                 uint64_t seed, Runtime& runtime);

}  // namespace ballast::model
