#include "core/io/csv/column_decoder.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "arrow/array/util.h"
#include "arrow/buffer.h"
#include "arrow/type_traits.h"
#include "arrow/util/bit_util.h"

#include "core/io/columns/column_tags.h"
#include "core/io/source.h"
#include "core/io/text/amounts.h"
#include "core/io/text/long_decimal.h"
#include "core/io/text/short_decimal.h"

namespace ballast::io {
namespace {

// The validity bitmap of an array, made only once it has a null.
class Nulls {
 public:
  explicit Nulls(int64_t rows) : rows_(rows) {}

  void Set(int64_t row) {
    if (count_++ == 0) bits_.assign(arrow::bit_util::BytesForBits(rows_), 0xff);
    arrow::bit_util::ClearBit(bits_.data(), row);
  }

  std::shared_ptr<arrow::Array> MakeArray(std::shared_ptr<arrow::DataType> type,
                                          arrow::BufferVector buffers) {
    buffers.insert(buffers.begin(),
                   count_ > 0 ? arrow::Buffer::FromVector(std::move(bits_)) : nullptr);
    return arrow::MakeArray(
        arrow::ArrayData::Make(std::move(type), rows_, std::move(buffers), count_));
  }

 private:
  int64_t rows_;
  int64_t count_ = 0;
  std::vector<uint8_t> bits_;
};

template <typename T>
class NumberDecoder final : public ColumnDecoder {
 public:
  NumberDecoder(const Rules& rules, int64_t rows)
      : marks_(rules.marks),
        decimal_(rules.column.style.decimal),
        is_plain_(decimal_ == '.' && !marks_.is_stated()),
        nulls_(rows) {
    values_.reserve(rows);
  }

  bool Append(CellColumn cells) override {
    for (size_t row = 0; row < cells.size(); ++row) {
      if (!(is_plain_ && AppendShort(cells[row])) && !AppendLong(cells[row])) return false;
    }
    return true;
  }

  std::shared_ptr<arrow::Array> Finish() override {
    return nulls_.MakeArray(arrow::CTypeTraits<T>::type_singleton(),
                            {arrow::Buffer::FromVector(std::move(values_))});
  }

 private:
  bool AppendShort(const Cell& cell) {
    const std::optional<ShortDecimal> number = ShortDecimal::Read(cell.text);
    if (!number || (std::is_integral_v<T> && number->has_point)) return false;
    values_.push_back(std::is_integral_v<T> ? static_cast<T>(number->integer())
                                            : static_cast<T>(number->real()));
    return true;
  }

  bool AppendLong(const Cell& cell) {
    T value = 0;
    if (!is_plain_ || !ReadLong(cell.text, value) || std::isnan(value)) return AppendOther(cell);
    values_.push_back(value);
    return true;
  }

  static bool ReadLong(std::string_view text, T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      if (const std::optional<double> number = LongDecimal::Read(text)) {
        value = *number;
        return true;
      }
    }
    return ParseAll<T>(text, value);
  }

  bool AppendOther(const Cell& cell) {
    const std::string_view text = absl::StripAsciiWhitespace(cell.text);
    if (marks_.Classify(text) != MissingMarks::Kind::kValue) {
      nulls_.Set(values_.size());
      values_.push_back(0);
      return true;
    }
    const std::optional<Number> number = ParseAmount(text, decimal_);
    if (!number) return false;
    if constexpr (std::is_integral_v<T>) {
      values_.push_back(number->integer);
      return number->kind == Number::Kind::kInteger;
    } else {
      values_.push_back(number->value);
      return true;
    }
  }

  const MissingMarks& marks_;
  const char decimal_;
  const bool is_plain_;
  std::vector<T> values_;
  Nulls nulls_;
};

class TextDecoder final : public ColumnDecoder {
 public:
  TextDecoder(const Rules& rules, int64_t rows) : rules_(rules), nulls_(rows) {
    ends_.reserve(rows + 1);
  }

  bool Append(CellColumn cells) override {
    for (size_t row = 0; row < cells.size(); ++row) {
      const Cell& cell = cells[row];
      if (IsMissing(cell)) {
        nulls_.Set(ends_.size() - 1);
      } else {
        bytes_ += cell.may_escape ? Unescaped(cell, rules_.syntax, scratch_) : cell.text;
      }
      ends_.push_back(bytes_.size());
    }
    return true;
  }

  std::shared_ptr<arrow::Array> Finish() override {
    return nulls_.MakeArray(arrow::utf8(), {arrow::Buffer::FromVector(std::move(ends_)),
                                            arrow::Buffer::FromString(std::move(bytes_))});
  }

 private:
  bool IsMissing(const Cell& cell) const {
    if (cell.quote != '\0' && !rules_.column.quotes_marks) return false;
    if (rules_.marks.Classify(cell.text) != MissingMarks::Kind::kMissing) return false;
    const bool may_be_category = cell.quote != '\0' || rules_.column.has_bare_categories;
    return !(may_be_category && rules_.column.categories &&
             rules_.column.categories->contains(cell.text));
  }

  const Rules rules_;
  std::vector<int32_t> ends_ = {0};
  std::string bytes_;
  std::string scratch_;
  Nulls nulls_;
};

}  // namespace

std::unique_ptr<ColumnDecoder> ColumnDecoder::Create(const Rules& rules, int64_t rows) {
  switch (rules.column.type) {
    case CellRule::Type::kInteger:
      return std::make_unique<NumberDecoder<int64_t>>(rules, rows);
    case CellRule::Type::kReal:
      return std::make_unique<NumberDecoder<double>>(rules, rows);
    default:
      return std::make_unique<TextDecoder>(rules, rows);
  }
}

std::shared_ptr<arrow::Field> MakeField(std::string name, CellRule::Type type) {
  switch (type) {
    case CellRule::Type::kInteger:
      return arrow::field(std::move(name), arrow::int64());
    case CellRule::Type::kReal:
      return arrow::field(std::move(name), arrow::float64());
    case CellRule::Type::kDate:
      return WithTag(arrow::Field(std::move(name), arrow::utf8()), ColumnTag::kDates);
    default:
      return arrow::field(std::move(name), arrow::utf8());
  }
}

bool HoldsDatesAsText(const arrow::Field& field) {
  return !arrow::is_numeric(field.type()->id()) && HasTag(field, ColumnTag::kDates);
}

}  // namespace ballast::io
