// This writes a model as a file of any format.

#pragma once

#include <string>

#include "absl/status/statusor.h"

#include "core/model/formats/ballast/model_file.h"
#include "core/model/model.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

enum class ModelFormat {
  kBallast,
  kLibsvm,
  kLibsvmRanges,  // This holds only the scaling.
  kOnnx,
};

struct ExportOptions {
  ModelFormat format = ModelFormat::kBallast;
  // If true, what the format cannot hold is left out, with a warning. Otherwise the export fails
  // with FailedPrecondition.
  bool bare = false;
};

// Returns FailedPrecondition unless the format can hold the model's encoding and classes. The rest
// of the model need not be filled in yet.
absl::Status CheckHolds(ModelFormat format, const Model& model);

// Returns the file's bytes.
absl::StatusOr<std::string> Export(const Model& model, const ExportOptions& options,
                                   Runtime& runtime);

// Gives the same bytes to `sink`, without holding them all if the format allows that.
absl::Status Export(const Model& model, const ExportOptions& options, Runtime& runtime,
                    const FileSink& sink);

}  // namespace ballast::model
