#pragma once

#include <charconv>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/text/style.h"

namespace ballast::io {

// The shortest text that reads back as the same value.
template <typename T>
void AppendNumber(T value, std::string& out) {
  char digits[32];
  out.append(digits, std::to_chars(digits, std::end(digits), value).ptr - digits);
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
};

}  // namespace ballast::io
