// Reading the cells of delimited text, ARFF or KEEL as a model's training table was read.

#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/io/csv/column_profile.h"
#include "core/io/csv/layout.h"
#include "core/io/expected_table.h"

namespace ballast::io {

class ExpectedColumns {
 public:
  // Matches the layout's columns with the expected ones, and declares those that are still open as
  // numbers or text. The layout's names are complete, and `expected` must outlive this object.
  ExpectedColumns(const ExpectedTable& expected, Layout& layout);

  // The columns up to the last that the model uses. They count even if all their cells are empty.
  size_t width() const { return width_; }

  // Notes whether any column plainly has another decimal mark than it had in training. The record
  // then says nothing about the marks of the others.
  void Compare(std::span<const ColumnProfile> profiles);

  // These add what is known of one of the layout's columns.
  void AddTo(ColumnProfile::Context& context, size_t column) const;
  void AddTo(CellRule& rule, size_t column) const;

 private:
  const ExpectedTable& expected_;
  std::vector<std::optional<int>> matches_;  // The expected column that each one is, if it is used.
  std::vector<bool> is_declared_here_;
  size_t width_ = 0;
  bool has_trained_marks_ = true;
};

// Returns whether a record for which IsEmptyRecord holds stands for a row. A blank line does so
// only in a table of one column.
bool IsRowOfMissingCells(std::string_view record, const Layout& layout);

}  // namespace ballast::io
