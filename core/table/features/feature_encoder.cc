#include "core/table/features/feature_encoder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/table/features/extract.h"

namespace ballast::table {
namespace {

bool Rescales(const Adjustment& adjustment) {
  return adjustment.offset != 0 || adjustment.divisor != 1;
}

Adjustment AdjustmentFor(const ColumnStatistics& summary, Scaling scaling, bool sparse) {
  Adjustment adjustment = {.column = summary.column, .fill = summary.median};
  if (scaling == Scaling::kNone) return adjustment;
  const bool standard = scaling == Scaling::kStandard;
  const double spread = standard ? summary.deviation : summary.maximum - summary.minimum;
  if (!sparse) adjustment.offset = standard ? summary.mean : summary.minimum;
  if (spread > 0) adjustment.divisor = std::min(spread, std::numeric_limits<double>::max());
  return adjustment;
}

// Sets the encoding's adjustments and its is-missing features.
void FitNumbers(const Features& raw, const EncodingOptions& options, ThreadPool& pool,
                FeatureEncoding& encoding) {
  const kernels::MatrixView matrix = raw.numbers.view();
  if (options.scaling == Scaling::kNone && options.medians == Medians::kWhereMissing &&
      raw.missing.empty()) {
    for (int32_t column = 0; !matrix.sparse() && column < matrix.columns; ++column) {
      encoding.adjustments.push_back({.column = column});
    }
    return;
  }
  for (const ColumnStatistics& summary : Summarize(matrix, options.medians, pool)) {
    const Adjustment adjustment = AdjustmentFor(summary, options.scaling, matrix.sparse());
    if (!matrix.sparse() || adjustment.fill != 0 || Rescales(adjustment)) {
      encoding.adjustments.push_back(adjustment);
    }
    if (options.missing_features && summary.missing > 0 && summary.missing < matrix.rows) {
      encoding.missing_features.push_back(summary.column);
    }
  }
}

// Notes that a row lacks the number in that column of the matrix, if there is a feature for it.
void NoteMissing(const FeatureEncoding& encoding, int64_t row, int32_t column, Features& features) {
  const std::vector<int32_t>& columns = encoding.missing_features;
  const auto found = std::ranges::lower_bound(columns, column);
  if (found == columns.end() || *found != column) return;
  features.is_missing[row * columns.size() + (found - columns.begin())] = 1;
}

const Adjustment& AdjustmentOfSparse(const FeatureEncoding& encoding, int32_t column) {
  static constexpr Adjustment kNothing;
  const auto found =
      std::ranges::lower_bound(encoding.adjustments, column, {}, &Adjustment::column);
  return found != encoding.adjustments.end() && found->column == column ? *found : kNothing;
}

// `place` is a column of the matrix.
absl::Status TooLargeToScale(const FeatureEncoding& encoding, const Rows& rows, int64_t row,
                             int64_t place) {
  auto column = encoding.numeric.begin();
  for (; place >= column->width; ++column) place -= column->width;
  return absl::OutOfRangeError(
      absl::StrCat(rows.Locate(row, column->column),
                   ": the value overflows when it is scaled; correct it, or use `scaling=none`"));
}

absl::Status Adjust(const FeatureEncoding& encoding, const Rows& rows, Features& features,
                    ThreadPool& pool) {
  features.is_missing.assign(rows.size() * encoding.missing_features.size(), 0);
  if (features.missing.empty() && std::ranges::none_of(encoding.adjustments, Rescales)) {
    return absl::OkStatus();
  }
  const std::span<double> values = features.numbers.Widen(pool);
  const kernels::MatrixView matrix = features.numbers.view();
  const int64_t grain = RowsPerTask(values.size() / (matrix.rows + 1));
  RETURN_IF_ERROR(pool.ForEach(CeilDiv(matrix.rows, grain), [&](int64_t task) {
    for (int64_t row = task * grain; row < std::min(matrix.rows, (task + 1) * grain); ++row) {
      const int64_t begin = matrix.sparse() ? matrix.row_starts[row] : row * matrix.columns;
      const int64_t end = matrix.sparse() ? matrix.row_starts[row + 1] : begin + matrix.columns;
      for (int64_t i = begin; i < end; ++i) {
        const Adjustment& by = matrix.sparse()
                                   ? AdjustmentOfSparse(encoding, matrix.value_columns[i])
                                   : encoding.adjustments[i - begin];
        if (std::isnan(values[i])) {
          NoteMissing(encoding, row, matrix.sparse() ? matrix.value_columns[i] : i - begin,
                      features);
          values[i] = by.fill;
        }
        values[i] = (values[i] - by.offset) / by.divisor;
        if (!std::isfinite(values[i])) return TooLargeToScale(encoding, rows, row, by.column);
      }
    }
    return absl::OkStatus();
  }));
  features.numbers.Narrow(pool);
  return absl::OkStatus();
}

// One categorical column, block by block.
absl::StatusOr<std::vector<Cells>> ReadCells(const Rows& rows, int column, ThreadPool& pool) {
  std::vector<Cells> blocks(rows.blocks().size());
  const absl::Status status = pool.ForEach(blocks.size(), [&](int64_t b) -> absl::Status {
    ASSIGN_OR_RETURN(blocks[b], Cells::Of(rows.blocks()[b].batch->column(column)));
    return absl::OkStatus();
  });
  if (status.ok()) return blocks;
  return io::Within(absl::StrCat("column ", Quoted(rows.schema().field(column)->name())), status);
}

// Sets the codes of the categorical column with that index. `known` is its Vocabulary, or a
// ValueMatcher for that.
void WriteCodes(const FeatureEncoding& encoding, size_t index, const auto& known, const Rows& rows,
                std::span<const Cells> blocks, Features& features, ThreadPool& pool) {
  const CategoricalColumn& column = encoding.categorical[index];
  const int64_t stride = encoding.categorical.size();
  std::vector<MissingCounter> missing(blocks.size());
  pool.ForRanges(blocks.size(), 1, [&](int64_t b, int64_t /*end*/) {
    int32_t* const codes = &features.codes[rows.start(b) * stride + index];
    known.Encode(blocks[b], codes, stride);
    for (size_t i = 0; i < blocks[b].codes.size(); ++i) {
      if (codes[i * stride] == kMissing) {
        missing[b].Add(column.column, rows.blocks()[b].RowNumber(i));
      }
    }
  });
  AppendMissing(missing, features.missing);
}

absl::StatusOr<FeatureEncoding> LayOut(const Rows& rows, std::span<const Role> roles) {
  FeatureEncoding encoding = {.sparse = HasSparseVectors(rows, roles)};
  for (int column = 0; column < std::ssize(roles); ++column) {
    if (roles[column] == Role::kCategorical) encoding.categorical.push_back({.column = column});
    if (roles[column] != Role::kNumeric) continue;
    NumericColumn& numeric = encoding.numeric.emplace_back();
    numeric.column = column;
    numeric.is_vector = KindOf(*rows.schema().field(column)->type()) == Kind::kVector;
    if (numeric.is_vector) {
      ASSIGN_OR_RETURN(numeric.width, VectorSize(rows, column));
    }
  }
  return encoding;
}

}  // namespace

absl::Status TooManyFeatures(int64_t features) {
  return absl::InvalidArgumentError(
      absl::StrCat("the table has ", features, " features, and the limit is ", kMaxFeatures));
}

int64_t FeatureEncoding::numeric_width() const {
  int64_t width = 0;
  for (const NumericColumn& column : numeric) width += column.width;
  return width;
}

absl::StatusOr<FittedEncoding> FitEncoding(const Rows& rows, std::span<const Role> roles,
                                           const EncodingOptions& options, ThreadPool& pool) {
  ASSIGN_OR_RETURN(FeatureEncoding encoding, LayOut(rows, roles));
  ASSIGN_OR_RETURN(Features features, ExtractNumbers(encoding, rows, pool));
  FitNumbers(features, options, pool, encoding);
  RETURN_IF_ERROR(Adjust(encoding, rows, features, pool));

  features.codes.resize(rows.size() * encoding.categorical.size());
  for (size_t i = 0; i < encoding.categorical.size(); ++i) {
    CategoricalColumn& column = encoding.categorical[i];
    ASSIGN_OR_RETURN(const std::vector<Cells> blocks, ReadCells(rows, column.column, pool));
    for (const Cells& cells : blocks) {
      for (const std::string& value : cells.values) column.categories.Add(value);
    }
    WriteCodes(encoding, i, column.categories, rows, blocks, features, pool);
  }
  return FittedEncoding{.encoding = std::move(encoding), .features = std::move(features)};
}

absl::StatusOr<Features> Encode(const FeatureEncoding& encoding, const Rows& rows, ThreadPool& pool,
                                std::span<const ValueMatcher> matchers) {
  ASSIGN_OR_RETURN(Features features, ExtractNumbers(encoding, rows, pool));
  RETURN_IF_ERROR(Adjust(encoding, rows, features, pool));

  features.codes.resize(rows.size() * encoding.categorical.size());
  for (size_t i = 0; i < encoding.categorical.size(); ++i) {
    ASSIGN_OR_RETURN(const std::vector<Cells> blocks,
                     ReadCells(rows, encoding.categorical[i].column, pool));
    if (matchers.empty()) {
      WriteCodes(encoding, i, encoding.categorical[i].categories, rows, blocks, features, pool);
    } else {
      WriteCodes(encoding, i, matchers[i], rows, blocks, features, pool);
    }
  }
  return features;
}

}  // namespace ballast::table
