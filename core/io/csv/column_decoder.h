#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/csv/cells.h"
#include "core/io/csv/column_profile.h"

namespace ballast::io {

// Turns the cells of one column into an array.
class ColumnDecoder {
 public:
  struct Rules {
    const CellRule& column;
    const Syntax& syntax;
    const MissingMarks& marks;
  };

  // For exactly `rows` cells. What `rules` refers to must outlive the decoder.
  static std::unique_ptr<ColumnDecoder> Create(const Rules& rules, int64_t rows);
  virtual ~ColumnDecoder() = default;

  // False if a cell breaks the column's rule.
  virtual bool Append(CellColumn cells) = 0;
  virtual std::shared_ptr<arrow::Array> Finish() = 0;
};

std::shared_ptr<arrow::Field> MakeField(std::string name, CellRule::Type type);

}  // namespace ballast::io
