// While text is read for its types, the cells of the columns that are likely to be the label are
// counted too. The classes are then known without another pass over the text.

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "arrow/type_fwd.h"

namespace ballast::io {

class Source;

// All the cells of one column, which has few spellings.
struct Tally {
  // A column with more spellings, or a longer one, has no tally.
  static constexpr int kMostCells = 256;
  static constexpr int kMostCellBytes = 64;

  // One cell for each spelling, in order of first appearance, as a scan would give it. Two
  // spellings may give the same value, or null.
  std::shared_ptr<arrow::Array> cells;
  // For each of them, the number of its rows and the first of those.
  std::vector<int64_t> counts;
  std::vector<int64_t> first_rows;
};

// Returns null if the column has no tally. The result lives as long as the source.
const Tally* FindTally(const Source& source, int column);

}  // namespace ballast::io
