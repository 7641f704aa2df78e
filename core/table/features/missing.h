#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace ballast::table {

// Describes the missing cells of one feature column.
struct MissingCells {
  int column = 0;  // This is its index in the table.
  int64_t count = 0;
  int64_t first_row = 0;  // This is the row's number in the source.
};

// Counts missing cells by column. Those of one column are added in row order.
class MissingCounter {
 public:
  void Add(int column, int64_t row) { Add({.column = column, .count = 1, .first_row = row}); }
  void Add(const MissingCells& cells);

  // Returns the counts in ascending order of column.
  std::vector<MissingCells> counts() const;

 private:
  std::map<int, MissingCells> columns_;
};

// Adds up the counters of consecutive blocks, and appends the totals.
void AppendMissing(std::span<const MissingCounter> blocks, std::vector<MissingCells>& totals);

}  // namespace ballast::table
