#include "core/io/text_output/column_extent.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_binary.h"
#include "arrow/array/array_primitive.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"
#include "arrow/type_traits.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/vectors.h"
#include "core/io/text_output/cell_writer.h"

namespace ballast::io {
namespace {

constexpr size_t kMaxNominalValues = 10'000;
// A label of numbers with more values than this is a quantity.
constexpr size_t kMaxNumericClasses = 100;

// A summary that grows.
struct SummaryBuilder {
  void AddNumber(double value) {
    if (!std::isfinite(value)) return;
    low = std::min(low, value);
    high = std::max(high, value);
  }

  void AddValue(std::string_view value) {
    if (values.size() <= max_values && !values.contains(value)) values.emplace(value);
  }

  void Merge(const SummaryBuilder& other) {
    AddNumber(other.low);
    AddNumber(other.high);
    uses_zero |= other.uses_zero;
    size = std::max(size, other.size);
    for (const std::string& value : other.values) AddValue(value);
  }

  ColumnExtent Finish() const {
    ColumnExtent summary = {.first_index = uses_zero || size == 0 ? 0 : 1, .end_index = size};
    if (low <= high) std::tie(summary.low, summary.high) = std::pair(low, high);
    if (!values.empty() && values.size() <= max_values) {
      summary.values.emplace(values.begin(), values.end());
    }
    return summary;
  }

  size_t max_values = 0;
  double low = kInfinity;
  double high = -kInfinity;
  bool uses_zero = false;
  int64_t size = 0;
  std::set<std::string, std::less<>> values;
};

absl::Status AddVectors(const ArrayPointer& array, int64_t first_row, SummaryBuilder& builder) {
  ASSIGN_OR_RETURN(const VectorColumn vectors, VectorColumn::Create(array, first_row));
  for (int64_t row = 0; row < vectors.rows(); ++row) {
    const Vector& vector = vectors[row];
    builder.size = std::max(builder.size, vector.size);
    builder.uses_zero |= !vector.values.empty() && vector.index(0) == 0;
    if (vector.sparse) builder.AddNumber(0);
    for (const double value : vector.values) builder.AddNumber(value);
  }
  return absl::OkStatus();
}

absl::Status AddScalars(const ArrayPointer& array, SummaryBuilder& builder) {
  if (arrow::is_numeric(array->type_id()) || arrow::is_decimal(array->type_id())) {
    ASSIGN_OR_RETURN(const ArrayPointer cast,
                     FromArrow(arrow::compute::Cast(*array, arrow::float64(),
                                                    arrow::compute::CastOptions::Unsafe())));
    for (const std::optional<double> value : static_cast<const arrow::DoubleArray&>(*cast)) {
      if (value) builder.AddNumber(*value);
    }
  }
  if (builder.max_values == 0) return absl::OkStatus();
  const TextStyle unquoted;
  const CellStyle style = {.marks_whole = false};
  ASSIGN_OR_RETURN(const CellWriter writer, CellWriter::Create(array, unquoted, style));
  std::string text;
  for (int64_t row = 0; row < array->length(); ++row) {
    if (writer.IsMissing(row)) continue;
    text.clear();
    writer.Append(row, text);
    builder.AddValue(text);
  }
  return absl::OkStatus();
}

size_t MaxValues(const arrow::Field& field, bool is_label) {
  const arrow::Type::type type = field.type()->id();
  if (arrow::is_numeric(type)) return is_label ? kMaxNumericClasses : 0;
  const bool is_category = arrow::is_string(type) || type == arrow::Type::BOOL;
  return is_category && !HoldsDatesAsText(field) ? kMaxNominalValues : 0;
}

}  // namespace

absl::StatusOr<std::vector<ColumnExtent>> Summarize(const SinkOptions& options, bool with_values) {
  std::vector<ColumnExtent> summaries(options.schema->num_fields());
  if (!options.source) return summaries;
  std::vector<int> columns;
  std::vector<SummaryBuilder> blanks;
  for (int i = 0; i < options.source->schema()->num_fields(); ++i) {
    const arrow::Field& field = *options.schema->field(i);
    if (!with_values && !IsVector(*field.type())) continue;
    columns.push_back(i);
    blanks.push_back({.max_values = MaxValues(field, i == options.label_column)});
  }
  if (columns.empty()) return summaries;

  std::vector<SummaryBuilder> totals = blanks;
  RETURN_IF_ERROR(options.source->Map(
      {.columns = columns}, [&](const Batch& batch) -> absl::StatusOr<Pipeline::Step> {
        std::vector<SummaryBuilder> builders = blanks;
        for (size_t i = 0; i < columns.size(); ++i) {
          const ArrayPointer array = batch.data->column(i);
          RETURN_IF_ERROR(Within(absl::StrCat("column '", batch.data->column_name(i), "'"),
                                 IsVector(*array->type())
                                     ? AddVectors(array, batch.first_row, builders[i])
                                     : AddScalars(array, builders[i])));
        }
        return [&totals, builders = std::move(builders)] {
          for (size_t i = 0; i < totals.size(); ++i) totals[i].Merge(builders[i]);
          return absl::OkStatus();
        };
      }));
  for (size_t i = 0; i < columns.size(); ++i) {
    summaries[columns[i]] = totals[i].Finish();
    // Only LIBSVM counts from 1; elsewhere an unused first element is a column of zeros.
    if (options.source->format() != Format::kLibsvm) summaries[columns[i]].first_index = 0;
  }
  return summaries;
}

}  // namespace ballast::io
