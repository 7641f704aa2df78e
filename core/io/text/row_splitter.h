#pragma once

#include <string_view>
#include <vector>

#include "absl/status/status.h"

#include "core/io/text/cells.h"
#include "core/io/text/layout.h"

namespace ballast::io {

// Splits rows into exactly one cell for each column of a layout, which must outlive it.
class RowSplitter {
 public:
  explicit RowSplitter(const Layout& layout) : layout_(layout) {}

  // InvalidArgument for a malformed row.
  absl::Status Split(std::string_view record);
  // For a row that Split has accepted before: splits only as far as the columns from `first` to
  // `last` need, and leaves the other cells unspecified. False if the row lacks them.
  bool SplitSome(std::string_view record, int first, int last);
  // Of the last row.
  const std::vector<Cell>& cells() const { return cells_; }

 private:
  // ARFF's "{index value, ...}".
  absl::Status SplitSparse(std::string_view row);
  absl::Status RaggedError(std::string_view record) const;

  const Layout& layout_;
  std::vector<Cell> cells_;
  std::vector<Cell> omitted_;
};

}  // namespace ballast::io
