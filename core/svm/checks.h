// What training refuses before it starts.

#pragma once

#include "absl/status/status.h"

#include "core/svm/train.h"

namespace ballast::svm {

// InvalidArgument unless the examples and the options are as train.h asks.
absl::Status CheckTraining(const Examples& examples, const TrainOptions& options);

}  // namespace ballast::svm
