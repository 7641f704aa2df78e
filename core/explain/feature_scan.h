#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"

#include "base/thread_pool.h"
#include "core/model/model.h"
#include "core/model/predict/column_mapping.h"
#include "core/model/predict/row_encoder.h"
#include "core/table/rows.h"
#include "kernels/matrix.h"

namespace ballast::explain {

// Scans a table as blocks of a model's features. It leaves out the bad rows, so everywhere else in
// this folder a row's number counts only the others. It is not thread-safe.
class FeatureScan {
 public:
  // Gets some rows as the mapping scans them, and their features as float64.
  using Use =
      std::function<absl::Status(const table::Rows& rows, const kernels::MatrixView& features)>;

  // `bad_rows` has ascending rows of the source. The references must outlive this.
  FeatureScan(const model::Model& model, const model::ColumnMapping& mapping,
              const std::vector<int64_t>& bad_rows, int64_t block_bytes, ThreadPool& pool);

  const model::ColumnMapping& mapping() const { return mapping_; }
  int64_t rows() const { return mapping_.source->rows() - std::ssize(good_before_); }
  // Returns a row's number in the source.
  int64_t SourceRow(int64_t row) const;

  // Scans the `chosen` rows, which are ascending, or else all of them. A block is cut as if each
  // row took `more_bytes` beside its cells and features.
  absl::Status Run(std::optional<std::span<const int64_t>> chosen, int64_t more_bytes,
                   const Use& use);

 private:
  const model::ColumnMapping& mapping_;
  model::RowEncoder encoder_;
  std::vector<int64_t> good_before_;  // For each bad row, how many others come before it.
  const int64_t block_bytes_;
  ThreadPool& pool_;
};

}  // namespace ballast::explain
