#include "core/table/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_binary.h"
#include "arrow/array/array_dict.h"
#include "arrow/compute/api_vector.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/csv/column_profile.h"
#include "core/io/text/amounts.h"
#include "core/table/columns.h"
#include "core/table/roles/text_numbers.h"

namespace ballast::table {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <typename T>
absl::Status ReadPlain(const arrow::Array& array, int64_t begin, std::span<double> out) {
  std::copy_n(array.data()->GetValues<T>(1) + begin, out.size(), out.begin());
  if (array.null_count() == 0) return absl::OkStatus();
  for (size_t i = 0; i < out.size(); ++i) {
    if (array.IsNull(begin + i)) out[i] = kNan;
  }
  return absl::OkStatus();
}

absl::Status ReadText(const arrow::StringArray& text, int64_t begin, std::span<double> out,
                      char decimal) {
  const io::MissingMarks marks;
  for (size_t i = 0; i < out.size(); ++i) {
    const std::string_view cell = absl::StripAsciiWhitespace(text.GetView(begin + i));
    if (text.IsNull(begin + i) || marks.Classify(cell) != io::MissingMarks::Kind::kValue) {
      out[i] = kNan;
    } else if (const std::optional<io::Number> number = io::ParseAmount(cell, decimal)) {
      out[i] = number->value;
    } else {
      return absl::InvalidArgumentError(absl::StrCat(Quoted(cell), " is not a number"));
    }
  }
  return absl::OkStatus();
}

// The cells in a type that is one step closer to those that are read directly. Decimals go through
// text, which rounds them as the same digits in a text file would be.
arrow::Result<std::shared_ptr<arrow::Array>> Simplify(const arrow::Array& cells) {
  const arrow::DataType& type = *cells.type();
  if (type.id() == arrow::Type::DICTIONARY) {
    const auto& coded = static_cast<const arrow::DictionaryArray&>(cells);
    return arrow::compute::Take(*coded.dictionary(), *coded.indices());
  }
  if (arrow::is_decimal(type.id()) || KindOf(type) == Kind::kText) {
    return arrow::compute::Cast(cells, arrow::utf8());
  }
  if (KindOf(type) == Kind::kNumber || KindOf(type) == Kind::kBoolean ||
      type.id() == arrow::Type::NA) {
    return arrow::compute::Cast(cells, arrow::float64());
  }
  return arrow::Status::Invalid("a value of type ", type.ToString(), " is not a number");
}

char DecimalIn(const Block& block, int column) {
  return DecimalOf(*block.batch->schema()->field(column));
}

// Goes through the cells one by one, for the first that is at fault.
absl::Status FirstFault(const Block& block, int column, int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; ++i) {
    double value = 0;
    absl::Status status =
        ReadNumbers(*block.batch->column(column), i, {&value, 1}, DecimalIn(block, column));
    if (std::isinf(value)) status = InfinityError();
    if (!status.ok()) return io::Within(block.Locate(i, column), status);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadNumbers(const arrow::Array& array, int64_t begin, std::span<double> out,
                         char decimal) {
  switch (array.type_id()) {
    case arrow::Type::FLOAT:
      return ReadPlain<float>(array, begin, out);
    case arrow::Type::DOUBLE:
      return ReadPlain<double>(array, begin, out);
    case arrow::Type::INT8:
      return ReadPlain<int8_t>(array, begin, out);
    case arrow::Type::INT16:
      return ReadPlain<int16_t>(array, begin, out);
    case arrow::Type::INT32:
      return ReadPlain<int32_t>(array, begin, out);
    case arrow::Type::INT64:
      return ReadPlain<int64_t>(array, begin, out);
    case arrow::Type::UINT8:
      return ReadPlain<uint8_t>(array, begin, out);
    case arrow::Type::UINT16:
      return ReadPlain<uint16_t>(array, begin, out);
    case arrow::Type::UINT32:
      return ReadPlain<uint32_t>(array, begin, out);
    case arrow::Type::UINT64:
      return ReadPlain<uint64_t>(array, begin, out);
    case arrow::Type::STRING:
      return ReadText(static_cast<const arrow::StringArray&>(array), begin, out, decimal);
    default:
      ASSIGN_OR_RETURN(const auto simpler,
                       io::FromArrow(Simplify(*array.Slice(begin, out.size()))));
      return ReadNumbers(*simpler, 0, out, decimal);
  }
}

absl::Status ReadFiniteNumbers(const Block& block, int column, int64_t begin,
                               std::span<double> out) {
  absl::Status status =
      ReadNumbers(*block.batch->column(column), begin, out, DecimalIn(block, column));
  if (!status.ok() || std::ranges::any_of(out, [](double value) { return std::isinf(value); })) {
    RETURN_IF_ERROR(FirstFault(block, column, begin, begin + out.size()));
  }
  return status;
}

absl::StatusOr<Buffer<double>> ReadNumbers(const Rows& rows, int column) {
  Buffer<double> numbers(rows.size());
  for (size_t b = 0; b < rows.blocks().size(); ++b) {
    const Block& block = rows.blocks()[b];
    RETURN_IF_ERROR(ReadFiniteNumbers(block, column, 0,
                                      std::span(numbers).subspan(rows.start(b), block.size())));
  }
  return numbers;
}

absl::Status InfinityError() {
  return absl::InvalidArgumentError(
      "the value is infinite; replace it with a finite one, or leave the cell empty");
}

std::optional<double> ParseNumber(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace ballast::table
