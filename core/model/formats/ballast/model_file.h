// These functions read and write Ballast's model file. docs/reference/models.md gives the layout.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "base/arithmetic.h"
#include "core/model/model.h"

namespace ballast::model {

inline constexpr int64_t kPartBytes = 8 * kMiB;

// Takes a file's bytes, a piece at a time.
using FileSink = std::function<absl::Status(std::string_view piece)>;

// Writes the file, which holds the whole model. Arrays that may take more than `part_bytes` are
// stored in parts of at most that size, so that no copy of a large model is made.
absl::Status WriteModel(const Model& model, const FileSink& sink, int64_t part_bytes = kPartBytes);

// Returns the same bytes.
absl::StatusOr<std::string> SerializeModel(const Model& model, int64_t part_bytes = kPartBytes);

// Tells a model from a table by a file's first kRecognizedBytes. It returns the version of
// Ballast's format, or 0 for LIBSVM's, or nothing if the file is in neither.
inline constexpr int64_t kRecognizedBytes = 256;
std::optional<int> RecognizeModel(std::string_view start);

// Parses a model in Ballast's format or LIBSVM's. It accepts any bytes, and returns only a model
// that is safe to predict with. It returns InvalidArgument if the file is damaged, truncated,
// inconsistent or not a model, and FailedPrecondition if it has a newer format.
absl::StatusOr<Model> ParseModel(std::string_view bytes);

}  // namespace ballast::model
