// Oversampling as a step of training.

#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/model/train/examples.h"
#include "core/model/train/options.h"
#include "core/model/train/training_data.h"
#include "core/resample/options.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

// The rows, as the input of a plan.
absl::StatusOr<std::shared_ptr<const io::Source>> SourceOf(const Examples& real, ThreadPool& pool);

// These three are for options that have an Oversampling.

absl::Status ValidateOversampling(const TrainOptions& options);

// What makes the new rows alone, with the model's features and its kind of scaling.
resample::Options OversampleOptionsFor(const Examples& real, const FeatureColumns& columns,
                                       const TrainOptions& options);

// Those rows, numbered from `first_row`, with the classes of the `real` ones. Each has the weight
// of its base.
absl::StatusOr<Examples> Oversample(const Examples& real, const FeatureColumns& columns,
                                    const TrainOptions& options, int64_t first_row,
                                    Runtime& runtime);

}  // namespace ballast::model
