// These functions read and write Ballast's model file. docs/reference/models.md gives the layout.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "base/arithmetic.h"
#include "core/model/model.h"

namespace ballast::model {

// Returns the bytes of the file, which holds the whole model. Arrays that may take more than
// `part_bytes` are stored in parts of at most that size. It fails with OutOfRange if one array has
// 2^31 numbers or more.
absl::StatusOr<std::string> SerializeModel(const Model& model, int64_t part_bytes = kGiB);

// Parses a model in Ballast's format or LIBSVM's. It accepts any bytes, and returns only a model
// that is safe to predict with. It returns InvalidArgument if the file is damaged, truncated,
// inconsistent or not a model, and FailedPrecondition if it has a newer format.
absl::StatusOr<Model> ParseModel(std::string_view bytes);

}  // namespace ballast::model
