// Ballast's model file. docs/reference/models.md gives the layout.

#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/model/model.h"

namespace ballast::model {

// The file's bytes, which lose nothing. Fails with OutOfRange if they would exceed 2 GiB.
absl::StatusOr<std::string> SerializeModel(const Model& model);

// Takes any bytes, and returns only a model that is safe to predict with, from a file in this
// format or LIBSVM's. A file that is damaged, truncated, inconsistent or no model is
// InvalidArgument; one of a newer format is FailedPrecondition.
absl::StatusOr<Model> ParseModel(std::string_view bytes);

}  // namespace ballast::model
