// The columns that say where each row of the output came from.

#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/oversample/generate/recipe.h"

namespace ballast::oversample {

// ballast_synthetic, ballast_base, ballast_neighbor and ballast_step.
const std::shared_ptr<arrow::Schema>& LineageSchema();

// InvalidArgument if the input already has a column by one of those names.
absl::Status CheckRoomForLineage(const arrow::Schema& input);

// False, and nulls.
absl::StatusOr<arrow::ArrayVector> LineageOfOriginals(int64_t rows);

absl::StatusOr<arrow::ArrayVector> LineageOfNewRows(const Recipe& recipe, const Origins& origins);

}  // namespace ballast::oversample
