// These functions run oversampling as a step of training.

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

// Returns the rows as a source from which a plan can be made.
absl::StatusOr<std::shared_ptr<const io::Source>> SourceOf(const Examples& real, ThreadPool& pool);

// Checks what needs no data.
absl::Status Validate(const LearningTask& task, const Oversampling& options);

// Returns the options that make only the new rows, with the model's features and its kind of
// scaling.
resample::Options OversampleOptionsFor(const Examples& real, const FeatureColumns& columns,
                                       const Oversampling& options, uint64_t seed);

// Returns the new rows, numbered from `first_row`, with the classes of the `real` ones. Each has
// the weight of the row that it is based on.
absl::StatusOr<Examples> Oversample(const Examples& real, const FeatureColumns& columns,
                                    const Oversampling& options, uint64_t seed, int64_t first_row,
                                    Runtime& runtime);

}  // namespace ballast::model
