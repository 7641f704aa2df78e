#include "core/explain/feature_scan.h"

#include <algorithm>
#include <utility>

#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "core/io/source.h"
#include "core/model/one_hot.h"

namespace ballast::explain {

FeatureScan::FeatureScan(const model::Model& model, const model::ColumnMapping& mapping,
                         const std::vector<int64_t>& bad_rows, int64_t block_bytes,
                         ThreadPool& pool)
    : mapping_(mapping), encoder_(model, mapping), block_bytes_(block_bytes), pool_(pool) {
  for (const int64_t row : bad_rows) good_before_.push_back(row - std::ssize(good_before_));
}

int64_t FeatureScan::SourceRow(int64_t row) const {
  return row + (std::ranges::upper_bound(good_before_, row) - good_before_.begin());
}

absl::Status FeatureScan::Run(std::optional<std::span<const int64_t>> chosen, int64_t more_bytes,
                              const Use& use) {
  const int64_t count = chosen ? std::ssize(*chosen) : rows();
  if (count == 0) return absl::OkStatus();
  const auto wanted = [&](int64_t i) { return SourceRow(chosen ? (*chosen)[i] : i); };
  const int64_t row_bytes = model::FeatureBytesPerRow(mapping_.encoding) + more_bytes;
  const int64_t most_rows = std::max<int64_t>(block_bytes_ / std::max<int64_t>(row_bytes, 1), 1);

  table::Rows rows(mapping_.schema);
  const auto flush = [&]() -> absl::Status {
    const table::Rows block = std::exchange(rows, table::Rows(mapping_.schema));
    model::CellCountsByColumn unused;
    ASSIGN_OR_RETURN(table::Matrix features, encoder_.Encode(block, pool_, unused));
    features.Widen(pool_);
    return use(block, features.view());
  };
  int64_t next = 0;
  const auto gather = [&](const io::Batch& batch) -> absl::Status {
    const table::Block whole = {.batch = batch.data, .first_row = batch.first_row};
    const auto has_more = [&] {
      return next < count && wanted(next) < batch.first_row + whole.size();
    };
    while (has_more()) {
      std::vector<int32_t> positions;
      while (has_more() && rows.size() + std::ssize(positions) < most_rows) {
        positions.push_back(wanted(next++) - batch.first_row);
      }
      ASSIGN_OR_RETURN(table::Block taken, whole.Take(positions));
      rows.Append(std::move(taken));
      if (rows.size() == most_rows || rows.bytes() + rows.size() * row_bytes >= block_bytes_) {
        RETURN_IF_ERROR(flush());
      }
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(mapping_.source->Scan(
      {.columns = mapping_.columns, .begin_row = wanted(0), .end_row = wanted(count - 1) + 1},
      gather));
  return rows.size() > 0 ? flush() : absl::OkStatus();
}

}  // namespace ballast::explain
