// This exports a model as an ONNX graph. docs/reference/models.md gives its inputs and outputs.

#pragma once

#include <string>

#include "absl/status/statusor.h"

#include "core/model/model.h"
#include "core/runtime/runtime.h"

namespace ballast::model {

// Returns the file's bytes. It returns FailedPrecondition for a model that ONNX's operators cannot
// express, and OutOfRange for one that is too large for the file or for float32.
absl::StatusOr<std::string> SerializeOnnx(const Model& model, Runtime& runtime);

}  // namespace ballast::model
