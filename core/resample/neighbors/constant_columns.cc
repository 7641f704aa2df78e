#include "core/resample/neighbors/constant_columns.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

#include "base/status_macros.h"
#include "core/table/features/statistics.h"

namespace ballast::resample {
namespace {

// Welford's running variance, in a type where no square of a float64 overflows.
class Spread {
 public:
  void Add(long double value, int64_t times = 1) {
    if (times == 0) return;
    count_ += times;
    const long double offset = value - mean_;
    mean_ += offset * times / count_;
    squares_ += offset * (value - mean_) * times;
    least_ = std::min(least_, value);
    most_ = std::max(most_, value);
  }

  int64_t count() const { return count_; }

  double Divisor(table::Scaling scaling) const {
    const long double spread =
        scaling == table::Scaling::kStandard ? std::sqrt(squares_ / count_) : most_ - least_;
    const double divisor = std::min<long double>(spread, std::numeric_limits<double>::max());
    return divisor > 0 ? divisor : 1;
  }

 private:
  int64_t count_ = 0;
  long double mean_ = 0;
  long double squares_ = 0;
  long double least_ = std::numeric_limits<long double>::infinity();
  long double most_ = -std::numeric_limits<long double>::infinity();
};

using Columns = absl::flat_hash_set<int32_t>;
using Spreads = absl::flat_hash_map<int32_t, Spread>;

void AddValues(const kernels::MatrixView& matrix, const Columns& skipped, Spreads& spreads) {
  matrix.Visit([&](const auto* values) {
    const int64_t first = matrix.sparse() ? matrix.row_starts[0] : 0;
    for (int64_t i = first, end = first + matrix.stored_values(); i < end; ++i) {
      const int32_t column = matrix.sparse() ? matrix.value_columns[i] : i % matrix.columns;
      if (!skipped.contains(column)) spreads[column].Add(values[i]);
    }
  });
}

// Takes the rows in order, so the result does not depend on where batches are cut.
absl::StatusOr<Spreads> MeasureSpreads(const JobContext& job, table::FeatureEncoding encoding,
                                       const Columns& skipped) {
  encoding.categorical.clear();
  Spreads spreads;
  const auto add = [&](const io::Batch& batch) -> absl::Status {
    ASSIGN_OR_RETURN(table::Block block,
                     job.class_counts.LabelledOnly({batch.data, batch.first_row}));
    if (block.size() == 0) return absl::OkStatus();
    table::Rows rows(job.source.schema());
    rows.Append(std::move(block));
    ASSIGN_OR_RETURN(const table::Features features, table::Encode(encoding, rows, job.pool()));
    AddValues(features.numbers.view(), skipped, spreads);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(job.source.Scan({.progress = job.runtime.BeginPhase(Phase::kRead)}, add));
  const int64_t rows = job.class_counts.labelled_rows();
  for (auto& [column, spread] : spreads) spread.Add(0, rows - spread.count());
  return spreads;
}

}  // namespace

absl::Status ScaleConstantColumns(const JobContext& job, const table::Rows& parents,
                                  table::Scaling scaling, table::FittedEncoding& fitted) {
  table::FeatureEncoding& encoding = fitted.encoding;
  Columns varying;
  for (const table::ColumnStatistics& summary : table::Summarize(
           fitted.features.numbers.view(), table::Medians::kWhereMissing, job.pool())) {
    if (summary.deviation > 0) varying.insert(summary.column);
  }
  if (std::ssize(varying) == encoding.numeric_width()) return absl::OkStatus();

  ASSIGN_OR_RETURN(const Spreads spreads, MeasureSpreads(job, encoding, varying));
  std::map<int32_t, table::Adjustment> adjustments;
  for (const table::Adjustment& adjustment : encoding.adjustments) {
    adjustments[adjustment.column] = adjustment;
  }
  for (const auto& [column, spread] : spreads) {
    adjustments[column].column = column;
    adjustments[column].divisor = spread.Divisor(scaling);
  }
  encoding.adjustments.clear();
  for (const auto& [column, adjustment] : adjustments) encoding.adjustments.push_back(adjustment);
  ASSIGN_OR_RETURN(fitted.features, table::Encode(encoding, parents, job.pool()));
  return absl::OkStatus();
}

}  // namespace ballast::resample
