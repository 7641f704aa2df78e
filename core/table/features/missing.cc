#include "core/table/features/missing.h"

namespace ballast::table {

void MissingCounter::Add(const MissingCells& cells) {
  const auto [entry, is_first] = columns_.try_emplace(cells.column, cells);
  if (!is_first) entry->second.count += cells.count;
}

std::vector<MissingCells> MissingCounter::counts() const {
  std::vector<MissingCells> counts;
  counts.reserve(columns_.size());
  for (const auto& [column, cells] : columns_) counts.push_back(cells);
  return counts;
}

void AppendMissing(std::span<const MissingCounter> blocks, std::vector<MissingCells>& totals) {
  MissingCounter sum;
  for (const MissingCounter& block : blocks) {
    for (const MissingCells& cells : block.counts()) sum.Add(cells);
  }
  for (const MissingCells& cells : sum.counts()) totals.push_back(cells);
}

}  // namespace ballast::table
