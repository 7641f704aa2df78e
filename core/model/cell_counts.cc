#include "core/model/cell_counts.h"

#include <vector>

#include "arrow/type.h"

namespace ballast::model {

void CountCells(const arrow::Schema& schema, const table::FeatureEncoding& encoding,
                const table::Features& features, CellCountsByColumn& counts) {
  const auto of = [&](int column) -> CellCounts& {
    return counts.try_emplace(column, CellCounts{schema.field(column)->name()}).first->second;
  };
  for (const table::MissingCells& cells : features.missing) of(cells.column).missing += cells.count;
  std::vector<int64_t> rare(encoding.categorical.size());
  for (size_t i = 0; i < features.codes.size(); ++i) {
    if (features.codes[i] == table::kUnseen) ++rare[i % rare.size()];
  }
  for (size_t i = 0; i < rare.size(); ++i) {
    if (rare[i] > 0) of(encoding.categorical[i].column).rare += rare[i];
  }
}

}  // namespace ballast::model
