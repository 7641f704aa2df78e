#include "core/resample/neighbors/value_difference.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "arrow/record_batch.h"

#include "base/status_macros.h"

namespace ballast::resample {
namespace {

static_assert(table::kUnseen == -2 && table::kMissing == -1);

int64_t SlotOf(int32_t code) { return int64_t{code} - table::kUnseen; }

absl::StatusOr<Buffer<int32_t>> CodesOf(const table::Vocabulary& vocabulary,
                                        const std::shared_ptr<arrow::Array>& array) {
  ASSIGN_OR_RETURN(const table::Cells cells, table::Cells::Of(array));
  Buffer<int32_t> codes(cells.codes.size());
  vocabulary.Encode(cells, codes.data());
  return codes;
}

void CountsToShares(std::vector<double>& counts, int64_t classes) {
  for (auto first = counts.begin(); first != counts.end(); first += classes) {
    const double total = std::max(std::accumulate(first, first + classes, 0.0), 1.0);
    std::for_each(first, first + classes, [total](double& count) { count /= total; });
  }
}

}  // namespace

absl::StatusOr<ValueDifference> ValueDifference::Count(
    const io::Source& source, const table::Classes& classes,
    std::span<const table::CategoricalColumn> columns, const Progress& progress) {
  ValueDifference metric;
  metric.classes_ = classes.size();
  std::vector<int> scanned;
  for (const table::CategoricalColumn& column : columns) {
    scanned.push_back(column.column);
    metric.shares_.emplace_back(SlotOf(column.categories.size()) * metric.classes_);
  }
  scanned.push_back(classes.column);

  const auto count = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    std::vector<Buffer<int32_t>> codes(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      ASSIGN_OR_RETURN(codes[i], CodesOf(columns[i].categories, batch.data->column(i)));
    }
    ASSIGN_OR_RETURN(auto labels, CodesOf(classes.names, batch.data->column(columns.size())));
    return [&metric, codes = std::move(codes), labels = std::move(labels)] {
      for (size_t i = 0; i < codes.size(); ++i) {
        for (size_t row = 0; row < labels.size(); ++row) {
          if (labels[row] < 0) continue;
          ++metric.shares_[i][SlotOf(codes[i][row]) * metric.classes_ + labels[row]];
        }
      }
      return absl::OkStatus();
    };
  };
  RETURN_IF_ERROR(source.Map({.columns = scanned, .progress = progress}, count));
  for (std::vector<double>& counts : metric.shares_) CountsToShares(counts, metric.classes_);
  return metric;
}

double ValueDifference::Bytes(const table::Classes& classes,
                              std::span<const table::CategoricalColumn> columns) {
  double slots = 0;
  for (const table::CategoricalColumn& column : columns) slots += SlotOf(column.categories.size());
  return slots * classes.size() * sizeof(double);
}

table::Matrix ValueDifference::Embed(std::span<const int32_t> codes, ThreadPool& pool) const {
  const int64_t columns = shares_.size();
  const int64_t rows = codes.size() / columns;
  Buffer<double> values(codes.size() * classes_);
  pool.ForRanges(rows, table::RowsPerTask(columns * classes_), [&](int64_t begin, int64_t end) {
    for (int64_t cell = begin * columns; cell < end * columns; ++cell) {
      const std::vector<double>& shares = shares_[cell % columns];
      const int64_t first = SlotOf(codes[cell]) * classes_;
      const int64_t known = first < std::ssize(shares) ? first : SlotOf(table::kUnseen);
      std::copy_n(&shares[known], classes_, &values[cell * classes_]);
    }
  });
  return {std::move(values), rows, columns * classes_};
}

}  // namespace ballast::resample
