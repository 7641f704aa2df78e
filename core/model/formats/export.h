// A model as a file of any format.

#pragma once

#include <string>

#include "absl/status/statusor.h"

#include "core/model/model.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

enum class Format {
  kBallast,
  kLibsvm,
  kLibsvmRanges,  // The scaling alone.
  kOnnx,
};

struct ExportOptions {
  Format format = Format::kBallast;
  // Leaves out what the format cannot hold, with a warning. Otherwise that is FailedPrecondition.
  bool bare = false;
};

// FailedPrecondition unless the format holds the model's encoding and classes, which are all that
// it need have yet.
absl::Status CheckHolds(Format format, const Model& model);

// The file's bytes.
absl::StatusOr<std::string> Export(const Model& model, const ExportOptions& options,
                                   Runtime& runtime);

}  // namespace ballast::model
