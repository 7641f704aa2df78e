// Labels go from a column to their spellings, and back to a column of predictions.

#pragma once

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

namespace ballast::model {

// Returns the type that predictions have for a label column of this type. Booleans, integers and
// floats keep their type, and a decimal keeps its digits. Any binary type becomes plain binary, and
// all other types become UTF-8 text.
std::shared_ptr<arrow::DataType> PredictionType(const std::shared_ptr<arrow::DataType>& label);

// Returns null unless the precision is from 1 to 76 and the scale from 0 to the precision.
std::shared_ptr<arrow::DataType> DecimalType(int precision, int scale);

// Returns the values that `names` spell, as that type. It fails if one does not fit the type.
absl::StatusOr<std::shared_ptr<arrow::Array>> TypedLabels(
    std::span<const std::string> names, const std::shared_ptr<arrow::DataType>& type);

}  // namespace ballast::model
