#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/io/source.h"
#include "core/table/classes.h"
#include "core/table/features/feature_encoder.h"
#include "core/table/features/matrix.h"

namespace ballast::resample {

// This is SMOTE-N's value difference metric, as an embedding. A category stands for the shares that
// the classes have among the rows that hold it. A missing cell counts as one category, and all
// values that the encoding lacks count as another.
class ValueDifference {
 public:
  // Scans the label and the categorical columns.
  static absl::StatusOr<ValueDifference> Count(const io::Source& source,
                                               const table::Classes& classes,
                                               std::span<const table::CategoricalColumn> columns,
                                               const Progress& progress);

  // Turns rows of codes into rows of shares, one column after another.
  table::Matrix Embed(std::span<const int32_t> codes, ThreadPool& pool) const;

  int64_t columns() const { return shares_.size(); }
  // Returns the number of values in an embedded row.
  int64_t width() const { return columns() * classes_; }

  // Returns the memory that Count would hold.
  static double Bytes(const table::Classes& classes,
                      std::span<const table::CategoricalColumn> columns);

 private:
  int64_t classes_ = 0;
  // For each column: row-major, codes from kUnseen on x classes.
  std::vector<std::vector<double>> shares_;
};

}  // namespace ballast::resample
