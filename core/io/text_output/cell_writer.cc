#include "core/io/text_output/cell_writer.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "arrow/array/array_binary.h"
#include "arrow/compute/cast.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/csv/column_profile.h"
#include "core/io/text/encoding.h"

namespace ballast::io {
namespace {

bool NeedsQuotes(std::string_view text, const Syntax& syntax) {
  const auto is_special = [&](char c) {
    if (c == syntax.delimiter || c == syntax.quote || c == '\n' || c == '\r') return true;
    if (syntax.delimiter == ' ' && IsPadding(c, syntax)) return true;
    return syntax.weka && absl::StrContains(" \t\"\\%{},", c);
  };
  return MissingMarks().Classify(text) == MissingMarks::Kind::kMissing ||
         text.starts_with(kByteOrderMark) || absl::ascii_isspace(text.front()) ||
         absl::ascii_isspace(text.back()) || std::ranges::any_of(text, is_special);
}

void AppendEscaped(char c, const Syntax& syntax, std::string& out) {
  if (syntax.weka && (c == '\n' || c == '\r')) {
    out += c == '\n' ? "\\n" : "\\r";
    return;
  }
  if (c == syntax.quote || (syntax.backslashes && c == '\\')) out += syntax.backslashes ? '\\' : c;
  out += c;
}

std::shared_ptr<arrow::DataType> WrittenType(const arrow::DataType& type) {
  if (type.id() == arrow::Type::UINT64) return arrow::uint64();
  if (arrow::is_integer(type.id())) return arrow::int64();
  if (type.id() == arrow::Type::DOUBLE) return arrow::float64();
  return arrow::is_floating(type.id()) ? arrow::float32() : arrow::utf8();
}

}  // namespace

void AppendText(std::string_view text, const TextStyle& style, bool always, std::string& out) {
  const Syntax& syntax = style.syntax;
  if (syntax.quote == '\0' || !(always || NeedsQuotes(text, syntax))) {
    out += text;
    return;
  }
  out += syntax.quote;
  for (const char c : text) AppendEscaped(c, syntax, out);
  out += syntax.quote;
}

bool CellWriter::CanWrite(const arrow::DataType& type) {
  return !arrow::is_nested(type.id()) && arrow::compute::CanCast(type, *WrittenType(type));
}

absl::StatusOr<CellWriter> CellWriter::Create(const std::shared_ptr<arrow::Array>& array,
                                              const TextStyle& text, const CellStyle& style) {
  CellWriter writer(text, style);
  writer.array_ = array;
  if (const auto type = WrittenType(*array->type()); !type->Equals(array->type())) {
    ASSIGN_OR_RETURN(writer.array_, FromArrow(arrow::compute::Cast(*array, type)));
  }
  writer.type_ = writer.array_->type_id();
  writer.values_ = writer.array_->data()->GetValues<uint8_t>(
      1, writer.array_->offset() * std::max(writer.array_->type()->byte_width(), 0));
  const bool must_quote = style.decimal == text.syntax.delimiter;
  writer.number_quote_ = must_quote && style.quote == '\0' ? text.syntax.quote : style.quote;
  writer.has_nulls_ = writer.array_->null_count() > 0;
  writer.has_bare_floats_ = arrow::is_floating(writer.type_) && !style.padded &&
                            style.decimal == '.' && style.amounts.is_plain() &&
                            writer.number_quote_ == '\0';
  return writer;
}

bool CellWriter::IsMissing(int64_t row) const { return has_nulls_ && array_->IsNull(row); }

void CellWriter::Append(int64_t row, std::string& out) const {
  if (style_->padded) out += ' ';
  if (IsMissing(row)) {
    // Between blanks, an empty cell would vanish.
    out += style_->missing.empty() && text_->syntax.delimiter == ' ' ? "NA" : style_->missing;
    return;
  }
  switch (type_) {
    case arrow::Type::DOUBLE:
      return AppendValue<double>(row, out);
    case arrow::Type::FLOAT:
      return AppendValue<float>(row, out);
    case arrow::Type::INT64:
      return AppendValue<int64_t>(row, out);
    case arrow::Type::UINT64:
      return AppendValue<uint64_t>(row, out);
    default:
      return AppendText(static_cast<const arrow::StringArray&>(*array_).GetView(row), *text_,
                        style_->quote != '\0', out);
  }
}

template <typename T>
void CellWriter::AppendValue(int64_t row, std::string& out) const {
  const T value = static_cast<const T*>(values_)[row];
  if (std::isnan(value)) {
    out += text_->syntax.weka ? "?" : "NaN";
    return;
  }
  if (!style_->amounts.is_plain()) {
    return AppendText(style_->amounts.Format(value, style_->decimal), *text_, style_->quote != '\0',
                      out);
  }
  if (number_quote_ != '\0') out += number_quote_;
  if (const std::string* spelling = style_->spellings.Find(value)) {
    out += *spelling;
  } else {
    const size_t start = out.size();
    AppendNumber(value, out);
    if constexpr (std::is_floating_point_v<T>) {
      if (style_->marks_whole && value == std::trunc(value) &&
          out.find_first_of("ei", start) == std::string::npos) {
        out += ".0";
      }
      if (style_->decimal != '.')
        std::replace(out.begin() + start, out.end(), '.', style_->decimal);
    }
  }
  if (number_quote_ != '\0') out += number_quote_;
}

}  // namespace ballast::io
