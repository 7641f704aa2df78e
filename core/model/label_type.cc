#include "core/model/label_type.h"

#include "arrow/array/builder_binary.h"
#include "arrow/compute/cast.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "core/io/arrow_status.h"

namespace ballast::model {
namespace {

arrow::Result<std::shared_ptr<arrow::Array>> Parse(std::span<const std::string> names,
                                                   const std::shared_ptr<arrow::DataType>& type) {
  arrow::BinaryBuilder builder;
  for (const std::string& name : names) ARROW_RETURN_NOT_OK(builder.Append(name));
  ARROW_ASSIGN_OR_RAISE(const auto spellings, builder.Finish());
  return arrow::compute::Cast(*spellings, type);
}

}  // namespace

std::shared_ptr<arrow::DataType> PredictionType(const std::shared_ptr<arrow::DataType>& label) {
  const arrow::Type::type id = label->id();
  if (id == arrow::Type::DICTIONARY) {
    return PredictionType(static_cast<const arrow::DictionaryType&>(*label).value_type());
  }
  if (id == arrow::Type::HALF_FLOAT) return arrow::float32();
  if (id == arrow::Type::BOOL || arrow::is_numeric(id)) return label;
  if (arrow::is_decimal(id)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(*label);
    if (auto type = DecimalType(decimal.precision(), decimal.scale())) return type;
  }
  const bool binary = id == arrow::Type::BINARY || id == arrow::Type::LARGE_BINARY ||
                      id == arrow::Type::BINARY_VIEW || id == arrow::Type::FIXED_SIZE_BINARY;
  return binary ? arrow::binary() : arrow::utf8();
}

std::shared_ptr<arrow::DataType> DecimalType(int precision, int scale) {
  if (precision < 1 || precision > arrow::Decimal256Type::kMaxPrecision || scale < 0 ||
      scale > precision) {
    return nullptr;
  }
  return precision <= arrow::Decimal128Type::kMaxPrecision ? arrow::decimal128(precision, scale)
                                                           : arrow::decimal256(precision, scale);
}

absl::StatusOr<std::shared_ptr<arrow::Array>> TypedLabels(
    std::span<const std::string> names, const std::shared_ptr<arrow::DataType>& type) {
  return io::FromArrow(Parse(names, type));
}

}  // namespace ballast::model
