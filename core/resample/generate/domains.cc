#include "core/resample/generate/domains.h"

#include <cmath>
#include <mutex>
#include <utility>

#include "core/table/features/matrix_columns.h"

namespace ballast::resample {

Domains::Domains(const kernels::MatrixView& parents, bool bounded, ThreadPool& pool)
    : usual_(parents.sparse() ? Domain::Flag() : Domain()), lacks_flag_(parents.rows) {
  std::mutex mutex;
  table::MatrixColumns(parents).ForEach(pool, [&](const table::MatrixColumns::Column& column) {
    Domain domain = Domain::Of(column.cells, column.zeros, bounded);
    if (parents.sparse() ? domain.is_flag() : domain.AllowsAnyNumber()) return;
    const std::lock_guard lock(mutex);
    exceptions_.emplace(column.index, std::move(domain));
  });
  if (AllowAnyNumber()) return;
  parents.Visit([&](const auto* values) {
    for (int64_t row = 0; row < parents.rows; ++row) {
      const int64_t begin = parents.sparse() ? parents.row_starts[row] : row * parents.columns;
      const int64_t end = parents.sparse() ? parents.row_starts[row + 1] : begin + parents.columns;
      for (int64_t i = begin; i < end; ++i) {
        if (!std::isnan(values[i])) continue;
        const int64_t feature = parents.sparse() ? parents.value_columns[i] : i - begin;
        if (Of(feature).is_flag()) lacks_flag_[row] = true;
      }
    }
  });
}

int64_t Domains::bytes() const {
  return exceptions_.capacity() * sizeof(*exceptions_.begin()) + lacks_flag_.size() / 8;
}

}  // namespace ballast::resample
