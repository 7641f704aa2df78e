// Labels go from a column to their spellings, and back to a column of predictions.

#pragma once

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

namespace ballast::model {

// The type that predictions have for a label column of this type: the same for booleans, integers
// and floats, a decimal of the same digits, plain binary for any binary, and otherwise UTF-8 text.
std::shared_ptr<arrow::DataType> PredictionType(const std::shared_ptr<arrow::DataType>& label);

// Null unless the precision is from 1 to 76 and the scale from 0 to the precision.
std::shared_ptr<arrow::DataType> DecimalType(int precision, int scale);

// The values that `names` spell, as that type. Fails if one does not fit it.
absl::StatusOr<std::shared_ptr<arrow::Array>> TypedLabels(
    std::span<const std::string> names, const std::shared_ptr<arrow::DataType>& type);

}  // namespace ballast::model
