#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/explain/raw_columns.h"
#include "core/io/columns/vectors.h"
#include "core/table/rows.h"
#include "core/table/vocabulary.h"

namespace ballast::explain {

// Spells the cells of one block as people are shown them. It reads a column when it is first asked
// for, and is not thread-safe. The block must outlive it.
class CellTexts {
 public:
  explicit CellTexts(const table::Block& block) : block_(block) {}

  // Returns one line of UTF-8, or nothing for a missing cell.
  absl::StatusOr<std::optional<std::string>> At(int64_t row, const RawColumn& column);

 private:
  const table::Block& block_;
  std::map<int, table::Cells> cells_;
  std::map<int, io::VectorColumn> vectors_;
};

// Returns text such as "tenure = 2" or "tenure is missing".
std::string DescribeCell(std::string_view column, const std::optional<std::string>& text);

}  // namespace ballast::explain
