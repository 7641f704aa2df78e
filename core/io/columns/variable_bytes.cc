#include "core/io/columns/variable_bytes.h"

#include "arrow/array/array_binary.h"
#include "arrow/array/array_nested.h"

namespace ballast::io {
namespace {

template <typename Lists>
int64_t ListBytes(const arrow::Array& array) {
  const auto& lists = static_cast<const Lists&>(array);
  const int64_t first = lists.value_offset(0);
  const int64_t count = lists.value_offset(lists.length()) - first;
  return count + VariableBytes(*lists.values()->Slice(first, count));
}

}  // namespace

int64_t VariableBytes(const arrow::Array& array) {
  if (array.length() == 0) return 0;
  int64_t bytes = 0;
  switch (array.type_id()) {
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return static_cast<const arrow::BinaryArray&>(array).total_values_length();
    case arrow::Type::LARGE_STRING:
    case arrow::Type::LARGE_BINARY:
      return static_cast<const arrow::LargeBinaryArray&>(array).total_values_length();
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      return ListBytes<arrow::ListArray>(array);
    case arrow::Type::LARGE_LIST:
      return ListBytes<arrow::LargeListArray>(array);
    case arrow::Type::FIXED_SIZE_LIST:
      return ListBytes<arrow::FixedSizeListArray>(array);
    case arrow::Type::STRUCT:
      for (const auto& field : static_cast<const arrow::StructArray&>(array).fields()) {
        bytes += VariableBytes(*field);
      }
      return bytes;
    default:
      return 0;
  }
}

}  // namespace ballast::io
