#include "core/model/train/features.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "core/model/one_hot.h"
#include "core/model/precomputed.h"
#include "core/runtime/memory.h"

namespace ballast::model {
namespace {

// A row's label and number, and its variable in the solver.
constexpr double kSolverBytesPerRow = 64;

// Features can be far larger than their table: a boolean takes one bit there.
absl::Status CheckMemory(const table::Rows& rows, int64_t feature_bytes_per_row, Runtime& runtime) {
  // The encoder, and then the solver, work on a second copy of the features.
  const double bytes_per_row = 2.0 * feature_bytes_per_row + kSolverBytesPerRow;
  return ReserveMemory(runtime, rows.bytes() + rows.size() * bytes_per_row,
                       absl::StrCat("the features of ", rows.size(), " rows"),
                       "use fewer rows or columns");
}

// A table of kernel values has no serial numbers of its own, so its rows are given theirs.
table::Matrix ToMatrix(const table::Rows& rows, const FeatureColumns& columns,
                       const table::FeatureEncoding& encoding, table::Features features,
                       ThreadPool& pool) {
  table::Matrix matrix = OneHot(encoding, std::move(features), pool);
  if (!columns.precomputed || columns.serial_first) return matrix;
  std::vector<double> serials;
  for (const int64_t number : RowNumbers(rows)) serials.push_back(number + 1);
  return WithFirstColumn(matrix.view(), serials);
}

// Checks the serial numbers that LIBSVM text states, or that a table is square.
absl::Status CheckKernel(const TrainingData& data, const FittedFeatures& fitted) {
  const table::Rows& rows = data.examples.rows;
  const kernels::MatrixView values = fitted.features.view();
  const table::FeatureEncoding& encoding = fitted.encoding;
  if (data.columns.serial_first) {
    const Buffer<double> serials = FirstColumn(values);
    for (int64_t i = 0; i < values.rows; ++i) {
      if (IsSerial(serials[i], values.columns - 1)) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "row ", rows.RowNumber(i) + 1, " of a precomputed kernel must start with 0:N, where",
          " N is its serial number, from 1 to the largest index, ", values.columns - 1));
    }
    return CheckKernelRows(rows, encoding.numeric.back().column, serials);
  }
  if (encoding.categorical.empty() && encoding.numeric_width() == data.source_rows) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "a precomputed kernel of ", data.source_rows, " rows needs as many numbers in each row, and ",
      "no categories, but there are ", encoding.numeric_width(), " and ",
      encoding.categorical.size(), "; leave out other columns with `carry`"));
}

}  // namespace

int64_t EncodedExamples::bytes() const {
  constexpr int64_t kBytesPerRow = sizeof(int32_t) + 2 * sizeof(double) + sizeof(int64_t);
  return MatrixBytes(features.view()) + features.rows() * kBytesPerRow + labels.size();
}

absl::StatusOr<FittedFeatures> FitFeatures(const table::Rows& rows, const FeatureColumns& columns,
                                           Runtime& runtime) {
  const int64_t used = std::ranges::count(columns.roles, table::Role::kNumeric) +
                       std::ranges::count(columns.roles, table::Role::kCategorical);
  RETURN_IF_ERROR(CheckMemory(rows, used * sizeof(double), runtime));
  const table::EncodingOptions how = {.scaling = columns.scaling,
                                      .missing_features = !columns.precomputed};
  ASSIGN_OR_RETURN(table::FittedEncoding fitted,
                   table::FitEncoding(rows, columns.roles, how, runtime.pool()));
  PoolCategories(fitted);
  FittedFeatures result = {.encoding = std::move(fitted.encoding)};
  const table::FeatureEncoding& encoding = result.encoding;
  const int64_t count = FeatureCount(encoding);
  if (count > table::kMaxFeatures) return table::TooManyFeatures(count);
  if (count == 0 && !(columns.allows_empty_vectors && IsOneVector(encoding))) {
    return absl::InvalidArgumentError(
        "no column is left to train on: identifiers, dates and `carry` columns are not features, "
        "unless `categorical` names them");
  }
  RETURN_IF_ERROR(CheckMemory(rows, FeatureBytesPerRow(encoding), runtime));
  CountCells(rows.schema(), encoding, fitted.features, result.cells);
  result.features = ToMatrix(rows, columns, encoding, std::move(fitted.features), runtime.pool());
  return result;
}

absl::StatusOr<table::Matrix> FeaturesOf(const table::Rows& rows, const FeatureColumns& columns,
                                         const table::FeatureEncoding& encoding, Runtime& runtime) {
  RETURN_IF_ERROR(CheckMemory(rows, FeatureBytesPerRow(encoding), runtime));
  ASSIGN_OR_RETURN(table::Features features, table::Encode(encoding, rows, runtime.pool()));
  return ToMatrix(rows, columns, encoding, std::move(features), runtime.pool());
}

absl::StatusOr<FittedFeatures> FitTable(const TrainingData& data, ModelFormat format,
                                        Runtime& runtime) {
  ASSIGN_OR_RETURN(FittedFeatures fitted, FitFeatures(data.examples.rows, data.columns, runtime));
  if (data.columns.precomputed) RETURN_IF_ERROR(CheckKernel(data, fitted));
  RETURN_IF_ERROR(CheckHolds(format, ModelWithoutMachine(data, fitted.encoding)));
  return fitted;
}

Model ModelWithoutMachine(const TrainingData& data, const table::FeatureEncoding& encoding) {
  Model model = data.model;
  model.encoding = encoding;
  return model;
}

// LIBSVM counts features by the largest index, and index 0 is normally unused.
int64_t ReportedFeatureCount(const TrainingData& data, const table::FeatureEncoding& encoding) {
  const int64_t count = FeatureCount(encoding);
  return count - (data.is_libsvm_text && count > 1);
}

std::vector<int64_t> RowNumbers(const table::Rows& rows) {
  std::vector<int64_t> numbers;
  numbers.reserve(rows.size());
  for (const table::Block& block : rows.blocks()) {
    for (int64_t i = 0; i < block.size(); ++i) numbers.push_back(block.RowNumber(i));
  }
  return numbers;
}

}  // namespace ballast::model
