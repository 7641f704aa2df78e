#include "core/io/csv/cell_counter.h"

namespace ballast::io {

void CellCounter::Count(const Cell& cell, int64_t count, int64_t first_row) {
  gave_up_ |= cell.text.size() > Tally::kMostCellBytes;
  if (gave_up_) return;
  const auto [place, is_new] = places_.try_emplace(cell.text, spellings_.size());
  if (is_new) {
    spellings_.push_back({.text = place->first, .quote = cell.quote, .first_row = first_row});
  }
  Spelling& spelling = spellings_[place->second];
  spelling.count += count;
  spelling.may_escape |= cell.may_escape;
  // Quotes can change what the same text means, as with NA.
  gave_up_ = spelling.quote != cell.quote || spellings_.size() > Tally::kMostCells;
}

void CellCounter::Merge(const CellCounter& later) {
  gave_up_ |= later.gave_up_;
  for (const Spelling& spelling : later.spellings_) {
    Count(spelling.cell(), spelling.count, rows_ + spelling.first_row);
  }
  rows_ += later.rows_;
}

std::optional<Tally> CellCounter::Finish(int64_t rows, const Decode& decode) const {
  if (gave_up_ || rows_ != rows || rows == 0) return std::nullopt;
  Tally tally;
  std::vector<Cell> cells;
  for (const Spelling& spelling : spellings_) {
    cells.push_back(spelling.cell());
    tally.counts.push_back(spelling.count);
    tally.first_rows.push_back(spelling.first_row);
  }
  tally.cells = decode(cells);
  if (!tally.cells) return std::nullopt;
  return tally;
}

}  // namespace ballast::io
