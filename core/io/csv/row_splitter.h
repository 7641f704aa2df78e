#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

#include "core/io/csv/cells.h"
#include "core/io/csv/layout.h"

namespace ballast::io {

// Splits rows into exactly one cell for each column of a layout, which must outlive it.
class RowSplitter {
 public:
  explicit RowSplitter(const Layout& layout) : layout_(layout) {}

  // Drops empty cells at the end, or adds them to delimited text. InvalidArgument for a malformed
  // row.
  absl::Status Split(std::string_view record);
  // For a row that Split has accepted before: splits only as far as the columns from `first` to
  // `last` need, and leaves the other cells unspecified. False if the row lacks them. The row must
  // be written with a cell for each column.
  bool SplitSome(std::string_view record, int first, int last);
  // Of the last row.
  const std::vector<Cell>& cells() const { return cells_; }
  // How many the last row that went through Split was written with.
  size_t written_cells() const { return written_cells_; }

 private:
  // ARFF's "{index value, ...}".
  absl::Status SplitSparse(std::string_view row);
  absl::Status RaggedError(std::string_view record) const;

  const Layout& layout_;
  std::vector<Cell> cells_;
  size_t written_cells_ = 0;
  std::vector<Cell> omitted_;
};

// A few rows, split. They are then worked on by column, where the processor can predict what each
// cell will be like.
class Tile {
 public:
  // For `rows` rows in all.
  Tile(const Layout& layout, size_t rows)
      : splitters_(std::min(rows, 1 + kTileCells / layout.columns.size()), RowSplitter(layout)) {}

  // Takes as many as fit from the start of `rest`, for the caller to split.
  std::span<const Record> Take(std::span<const Record>& rest) {
    rows_.resize(std::min(rest.size(), splitters_.size()));
    return std::exchange(rest, rest.subspan(rows_.size())).first(rows_.size());
  }
  RowSplitter& splitter(size_t row) { return splitters_[row]; }
  // Once every row is split.
  std::span<const Cell* const> Cells() {
    for (size_t row = 0; row < rows_.size(); ++row) rows_[row] = splitters_[row].cells().data();
    return rows_;
  }

 private:
  // As many as stay in the nearest cache.
  static constexpr size_t kTileCells = 1024;

  std::vector<RowSplitter> splitters_;
  std::vector<const Cell*> rows_;
};

}  // namespace ballast::io
