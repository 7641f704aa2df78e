#include "core/io/columns/row_names.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "arrow/array/array_binary.h"
#include "arrow/array/array_primitive.h"
#include "arrow/buffer.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/reader.h"
#include "core/io/text/numbers.h"
#include "core/io/text/style.h"

namespace ballast::io {
namespace {

// New names never reach this, and a float64 holds all below it.
constexpr int64_t kUnreachedNumber = int64_t{1} << 52;

// Of the names that are whole numbers, or 0.
absl::StatusOr<int64_t> LargestName(const Source& source) {
  int64_t largest = 0;
  const auto look = [&](const Batch& batch) -> absl::Status {
    ASSIGN_OR_RETURN(const auto names,
                     FromArrow(arrow::compute::Cast(*batch.data->column(0), arrow::utf8())));
    for (const std::optional<std::string_view> name : static_cast<arrow::StringArray&>(*names)) {
      int64_t number = 0;
      if (name && ParseAll(*name, number) && number < kUnreachedNumber) {
        largest = std::max(largest, number);
      }
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(source.Scan({.columns = std::vector{0}}, look));
  return largest;
}

}  // namespace

absl::StatusOr<RowMaker> WithRowNames(RowMaker make, const Source& source) {
  if (!source.info().text || !source.info().text->has_r_row_names) return make;
  ASSIGN_OR_RETURN(const int64_t largest, LargestName(source));
  const int64_t offset = largest + 1;
  return [make = std::move(make), offset](
             int64_t first, int64_t count) -> absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> {
    ASSIGN_OR_RETURN(auto rows, make(first, count));
    if (rows->column(0)->null_count() < count) return rows;
    std::vector<int64_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), offset + first);
    const arrow::Int64Array names(count, arrow::Buffer::FromVector(std::move(numbers)));
    const std::shared_ptr<arrow::Field> field = rows->schema()->field(0);
    ASSIGN_OR_RETURN(const auto typed, FromArrow(arrow::compute::Cast(names, field->type())));
    return FromArrow(rows->SetColumn(0, field, typed));
  };
}

}  // namespace ballast::io
