#include "core/resample/lineage.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/array/util.h"
#include "arrow/buffer.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"
#include "arrow/scalar.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/table/columns.h"
#include "core/table/lineage.h"

namespace ballast::resample {
namespace {

absl::StatusOr<std::shared_ptr<arrow::Array>> Flags(bool value, int64_t rows) {
  return io::FromArrow(arrow::MakeArrayFromScalar(arrow::BooleanScalar(value), rows));
}

std::shared_ptr<arrow::Array> SourceRows(const SamplingTable& sampling_table,
                                         const Buffer<int32_t>& parents) {
  std::vector<int64_t> rows(parents.size());
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = sampling_table.source_rows[parents[i]];
  return std::make_shared<arrow::Int64Array>(parents.size(),
                                             arrow::Buffer::FromVector(std::move(rows)));
}

}  // namespace

const std::shared_ptr<arrow::Schema>& LineageSchema() {
  const auto field = [](int i, const std::shared_ptr<arrow::DataType>& type) {
    return arrow::field(std::string(table::kLineageColumns[i]), type);
  };
  static const auto schema = arrow::schema({field(0, arrow::boolean()), field(1, arrow::int64()),
                                            field(2, arrow::int64()), field(3, arrow::float64())});
  return schema;
}

absl::Status CheckRoomForLineage(const arrow::Schema& input) {
  for (const std::shared_ptr<arrow::Field>& field : LineageSchema()->fields()) {
    if (!input.GetAllFieldIndices(field->name()).empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat("the input already has a column ", Quoted(field->name()),
                       ", which the lineage would add; rename it or leave `lineage` out"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int> FindRowNumbers(const arrow::Schema& input, std::string_view name) {
  ASSIGN_OR_RETURN(const int column, table::FindColumn(input, name, "row number"));
  const arrow::Field& field = *input.field(column);
  if (arrow::is_integer(*field.type())) return column;
  return absl::InvalidArgumentError(absl::StrCat("the row number column ", Quoted(field.name()),
                                                 " must hold integers, but is of type ",
                                                 field.type()->ToString()));
}

absl::StatusOr<Buffer<int64_t>> ReadRowNumbers(const table::Rows& rows, std::string_view name) {
  ASSIGN_OR_RETURN(const int column, FindRowNumbers(rows.schema(), name));
  Buffer<int64_t> numbers(rows.size());
  auto next = numbers.begin();
  for (const table::Block& block : rows.blocks()) {
    const auto cast =
        io::FromArrow(arrow::compute::Cast(*block.batch->column(column), arrow::int64()));
    RETURN_IF_ERROR(
        io::Within(absl::StrCat("the row number column ", Quoted(name)), cast.status()));
    const auto& cells = static_cast<const arrow::Int64Array&>(**cast);
    for (int64_t i = 0; i < cells.length(); ++i) {
      if (cells.IsNull(i)) {
        return absl::InvalidArgumentError(absl::StrCat(
            block.Locate(i, column), ": the row number is missing; give every row one"));
      }
      *next++ = cells.Value(i);
    }
  }
  return numbers;
}

absl::StatusOr<arrow::ArrayVector> LineageOfOriginals(int64_t rows) {
  ASSIGN_OR_RETURN(auto synthetic, Flags(false, rows));
  ASSIGN_OR_RETURN(auto no_row, io::FromArrow(arrow::MakeArrayOfNull(arrow::int64(), rows)));
  ASSIGN_OR_RETURN(auto no_step, io::FromArrow(arrow::MakeArrayOfNull(arrow::float64(), rows)));
  return arrow::ArrayVector{synthetic, no_row, no_row, no_step};
}

absl::StatusOr<arrow::ArrayVector> LineageOfNewRows(const SamplingTable& sampling_table,
                                                    const Origins& origins) {
  ASSIGN_OR_RETURN(auto synthetic, Flags(true, origins.size()));
  auto steps = arrow::Buffer::FromVector(std::vector(origins.steps.begin(), origins.steps.end()));
  return arrow::ArrayVector{synthetic, SourceRows(sampling_table, origins.bases),
                            SourceRows(sampling_table, origins.neighbors),
                            std::make_shared<arrow::DoubleArray>(origins.size(), steps)};
}

}  // namespace ballast::resample
