#pragma once

#include <charconv>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/text/style.h"
#include "core/io/text_output/fraction.h"

namespace ballast::io {

// The shortest text that reads back as the same value.
template <typename T>
void AppendNumber(T value, std::string& out) {
  char digits[kFractionBytes];
  const char* end = nullptr;
  if constexpr (std::is_floating_point_v<T>) end = WriteFraction(value, digits);
  if (end == nullptr) end = std::to_chars(digits, std::end(digits), value).ptr;
  out.append(digits, end - digits);
}

// Appends text as one cell, in quotes if `always` or if it would not read back without.
void AppendText(std::string_view text, const TextStyle& style, bool always, std::string& out);

// Spells the cells of one array of numbers, booleans, text, decimals, dates or times.
class CellWriter {
 public:
  static bool CanWrite(const arrow::DataType& type);

  // The styles must outlive the writer.
  static absl::StatusOr<CellWriter> Create(const std::shared_ptr<arrow::Array>& array,
                                           const TextStyle& text, const CellStyle& style);

  bool IsMissing(int64_t row) const;
  void Append(int64_t row, std::string& out) const;
  // A quicker way for a cell that is written as a bare fraction. `out` has room for kFractionBytes.
  // Returns the end of the text that Append would give, or null for most other cells.
  char* WriteIfFraction(int64_t row, char* out) const {
    if (!has_bare_floats_) return nullptr;
    const auto write = [&](auto value) {
      return style_->spellings.Find(value) ? nullptr : WriteFraction(value, out);
    };
    if (has_nulls_ && IsMissing(row)) return nullptr;
    return type_ == arrow::Type::DOUBLE ? write(static_cast<const double*>(values_)[row])
                                        : write(static_cast<const float*>(values_)[row]);
  }

 private:
  CellWriter(const TextStyle& text, const CellStyle& style) : text_(&text), style_(&style) {}

  template <typename T>
  void AppendValue(int64_t row, std::string& out) const;

  const TextStyle* text_;
  const CellStyle* style_;
  // As int64, uint64, float32, float64 or utf8.
  std::shared_ptr<arrow::Array> array_;
  arrow::Type::type type_ = arrow::Type::NA;
  const void* values_ = nullptr;
  char number_quote_ = '\0';
  bool has_nulls_ = false;
  bool has_bare_floats_ =
      false;  // This says whether it holds floats, and adds nothing to their digits.
};

}  // namespace ballast::io
