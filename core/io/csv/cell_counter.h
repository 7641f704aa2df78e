#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "core/io/columns/tally.h"
#include "core/io/csv/cells.h"

namespace ballast::io {

// Counts the cells of one column by their spelling, and gives up beyond the limits of a Tally. The
// counters of consecutive rows merge into the one that all those rows would give.
class CellCounter {
 public:
  // Takes the cell of the next row.
  void Add(const Cell& cell) {
    if (!gave_up_) Count(cell, 1, rows_++);
  }
  void Merge(const CellCounter& later);

  // Turns cells into an array, or returns null if it cannot.
  using Decode = std::function<std::shared_ptr<arrow::Array>(std::span<const Cell>)>;
  // Returns nothing unless exactly `rows` cells were counted.
  std::optional<Tally> Finish(int64_t rows, const Decode& decode) const;

 private:
  struct Spelling {
    Cell cell() const { return {.text = text, .quote = quote, .may_escape = may_escape}; }

    std::string text;
    char quote = '\0';
    bool may_escape = false;
    int64_t count = 0;
    int64_t first_row = 0;
  };

  void Count(const Cell& cell, int64_t count, int64_t first_row);

  std::vector<Spelling> spellings_;
  absl::flat_hash_map<std::string, int> places_;
  int64_t rows_ = 0;
  bool gave_up_ = false;
};

}  // namespace ballast::io
