#include "core/io/columns/vectors.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_nested.h"
#include "arrow/array/array_primitive.h"
#include "arrow/array/util.h"
#include "arrow/buffer.h"
#include "arrow/compute/cast.h"
#include "arrow/type.h"
#include "arrow/util/bit_util.h"

#include "base/status_macros.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"

namespace ballast::io {
namespace {

enum StructField { kType, kSize, kIndices, kValues };

bool IsListOf(const arrow::DataType& type, arrow::Type::type element) {
  return type.id() == arrow::Type::LIST && type.field(0)->type()->id() == element;
}

// The elements of a list as float64, with NaN for null.
absl::StatusOr<ArrayPointer> AsDoubles(const ArrayPointer& elements) {
  ASSIGN_OR_RETURN(ArrayPointer cast,
                   FromArrow(arrow::compute::Cast(*elements, arrow::float64(),
                                                  arrow::compute::CastOptions::Unsafe())));
  if (cast->null_count() == 0) return cast;
  const auto& doubles = static_cast<const arrow::DoubleArray&>(*cast);
  std::vector<double> values(doubles.length());
  for (int64_t i = 0; i < doubles.length(); ++i) {
    values[i] = doubles.IsNull(i) ? std::numeric_limits<double>::quiet_NaN() : doubles.Value(i);
  }
  return std::make_shared<arrow::DoubleArray>(doubles.length(),
                                              arrow::Buffer::FromVector(std::move(values)));
}

// Points each cell at its values, and returns the array that holds them.
template <typename List>
absl::StatusOr<ArrayPointer> ViewValues(const arrow::Array& array, std::vector<Vector>& cells) {
  const auto& list = static_cast<const List&>(array);
  const int64_t first = list.value_offset(0);
  const int64_t last = list.length() - 1;
  const int64_t end = list.value_offset(last) + list.value_length(last);
  ASSIGN_OR_RETURN(ArrayPointer doubles, AsDoubles(list.values()->Slice(first, end - first)));
  const double* values = doubles->data()->GetValues<double>(1);
  for (int64_t row = 0; row < list.length(); ++row) {
    if (list.IsNull(row)) continue;
    cells[row].size = list.value_length(row);
    cells[row].values = std::span(values + (list.value_offset(row) - first), cells[row].size);
  }
  return doubles;
}

bool IsWellFormed(const Vector& sparse) {
  if (sparse.indices.size() != sparse.values.size() || sparse.size < 0) return false;
  if (sparse.indices.empty()) return true;
  return sparse.indices.front() >= 0 && sparse.indices.back() < sparse.size &&
         std::ranges::adjacent_find(sparse.indices, std::greater_equal()) == sparse.indices.end();
}

// A validity bitmap, or null if all are valid.
std::shared_ptr<arrow::Buffer> Validity(size_t count, const std::function<bool(size_t)>& is_valid) {
  std::vector<uint8_t> bits(arrow::bit_util::BytesForBits(count));
  bool all = true;
  for (size_t i = 0; i < count; ++i) {
    const bool valid = is_valid(i);
    arrow::bit_util::SetBitTo(bits.data(), i, valid);
    all &= valid;
  }
  return all ? nullptr : arrow::Buffer::FromVector(std::move(bits));
}

template <typename T>
ArrayPointer MakeFlat(std::shared_ptr<arrow::DataType> type, std::vector<T> values,
                      std::shared_ptr<arrow::Buffer> validity = nullptr) {
  const int64_t length = values.size();
  return arrow::MakeArray(
      arrow::ArrayData::Make(std::move(type), length,
                             {std::move(validity), arrow::Buffer::FromVector(std::move(values))}));
}

ArrayPointer MakeList(std::shared_ptr<arrow::DataType> type, std::vector<int32_t> offsets,
                      const ArrayPointer& elements, std::shared_ptr<arrow::Buffer> validity) {
  const int64_t length = offsets.size() - 1;
  return std::make_shared<arrow::ListArray>(std::move(type), length,
                                            arrow::Buffer::FromVector(std::move(offsets)), elements,
                                            std::move(validity));
}

}  // namespace

const std::shared_ptr<arrow::DataType>& VectorType() {
  static const auto type = arrow::struct_(
      {arrow::field("type", arrow::int8(), /*nullable=*/false),
       arrow::field("size", arrow::int32()),
       arrow::field("indices", arrow::list(arrow::field("element", arrow::int32(), false))),
       arrow::field("values", arrow::list(arrow::field("element", arrow::float64(), false)))});
  return type;
}

bool IsVector(const arrow::DataType& type) {
  if (arrow::is_list(type.id())) return arrow::is_numeric(type.field(0)->type()->id());
  if (type.id() != arrow::Type::STRUCT) return false;
  const auto name = [](const auto& field) { return field->name(); };
  return std::ranges::equal(type.fields(), VectorType()->fields(), {}, name, name) &&
         type.field(kType)->type()->id() == arrow::Type::INT8 &&
         type.field(kSize)->type()->id() == arrow::Type::INT32 &&
         IsListOf(*type.field(kIndices)->type(), arrow::Type::INT32) &&
         IsListOf(*type.field(kValues)->type(), arrow::Type::DOUBLE);
}

absl::StatusOr<VectorColumn> VectorColumn::Create(ArrayPointer array, int64_t first_row) {
  if (!IsVector(*array->type())) {
    return absl::InvalidArgumentError(absl::StrCat(array->type()->ToString(), " is not a vector"));
  }
  VectorColumn column;
  column.array_ = std::move(array);
  column.cells_.resize(column.array_->length());
  if (column.cells_.empty()) return column;
  RETURN_IF_ERROR(column.array_->type_id() == arrow::Type::STRUCT ? column.ReadStruct(first_row)
                                                                  : column.ReadList());
  return column;
}

bool VectorColumn::IsNull(int64_t row) const { return array_->IsNull(row); }

absl::Status VectorColumn::ReadList() {
  const arrow::Type::type type = array_->type_id();
  const auto view = type == arrow::Type::LIST         ? ViewValues<arrow::ListArray>
                    : type == arrow::Type::LARGE_LIST ? ViewValues<arrow::LargeListArray>
                                                      : ViewValues<arrow::FixedSizeListArray>;
  ASSIGN_OR_RETURN(values_, view(*array_, cells_));
  return absl::OkStatus();
}

absl::Status VectorColumn::ReadStruct(int64_t first_row) {
  const auto& parts = static_cast<const arrow::StructArray&>(*array_);
  const auto& types = static_cast<const arrow::Int8Array&>(*parts.field(kType));
  const auto& sizes = static_cast<const arrow::Int32Array&>(*parts.field(kSize));
  const auto& indices = static_cast<const arrow::ListArray&>(*parts.field(kIndices));
  const int32_t* all_indices = indices.values()->data()->GetValues<int32_t>(1);
  ASSIGN_OR_RETURN(values_, ViewValues<arrow::ListArray>(*parts.field(kValues), cells_));
  for (int64_t row = 0; row < rows(); ++row) {
    Vector& cell = cells_[row];
    if (IsNull(row)) {
      cell = {};
    } else if (types.Value(row) == 0) {
      cell.sparse = true;
      cell.size = sizes.IsNull(row) ? -1 : sizes.Value(row);
      cell.indices = std::span(all_indices + indices.value_offset(row), indices.value_length(row));
      if (IsWellFormed(cell)) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "row ", first_row + row + 1,
          ": a sparse vector needs one index for each value, ascending and below its size"));
    }
  }
  return absl::OkStatus();
}

VectorBuilder::VectorBuilder(std::shared_ptr<arrow::DataType> type) : type_(std::move(type)) {}

void VectorBuilder::Append(const Vector& vector) {
  const bool stays_sparse = vector.sparse && type_->id() == arrow::Type::STRUCT;
  if (vector.sparse && !stays_sparse) {
    const size_t start = values_.size();
    values_.resize(start + vector.size);
    for (size_t i = 0; i < vector.values.size(); ++i) {
      values_[start + vector.indices[i]] = vector.values[i];
    }
  } else {
    values_.insert(values_.end(), vector.values.begin(), vector.values.end());
  }
  if (stays_sparse) indices_.insert(indices_.end(), vector.indices.begin(), vector.indices.end());
  EndCell(stays_sparse ? Kind::kSparse : Kind::kDense, stays_sparse ? vector.size : 0);
}

void VectorBuilder::AppendNull() { EndCell(Kind::kNull, 0); }

void VectorBuilder::EndCell(Kind kind, int64_t size) {
  kinds_.push_back(kind);
  sizes_.push_back(size);
  index_offsets_.push_back(indices_.size());
  value_offsets_.push_back(values_.size());
}

absl::StatusOr<ArrayPointer> VectorBuilder::Finish() {
  if (values_.size() > std::numeric_limits<int32_t>::max()) {
    return absl::OutOfRangeError("a batch of vectors holds more than 2^31 values");
  }
  return type_->id() == arrow::Type::STRUCT ? FinishStruct() : FinishList();
}

absl::StatusOr<ArrayPointer> VectorBuilder::FinishStruct() {
  const size_t rows = kinds_.size();
  const auto present = Validity(rows, [&](size_t i) { return kinds_[i] != Kind::kNull; });
  const auto sparse = Validity(rows, [&](size_t i) { return kinds_[i] == Kind::kSparse; });
  std::ranges::replace(kinds_, Kind::kNull, Kind::kSparse);
  const arrow::ArrayVector fields = {
      MakeFlat(arrow::int8(), std::move(kinds_)),
      MakeFlat(arrow::int32(), std::move(sizes_), sparse),
      MakeList(type_->field(kIndices)->type(), std::move(index_offsets_),
               MakeFlat(arrow::int32(), std::move(indices_)), sparse),
      MakeList(type_->field(kValues)->type(), std::move(value_offsets_),
               MakeFlat(arrow::float64(), std::move(values_)), present)};
  return std::make_shared<arrow::StructArray>(type_, rows, fields, present);
}

absl::StatusOr<ArrayPointer> VectorBuilder::FinishList() {
  std::shared_ptr<arrow::Buffer> numbers;
  if (arrow::is_integer(type_->field(0)->type()->id())) {
    numbers = Validity(values_.size(), [&](size_t i) { return !std::isnan(values_[i]); });
    for (double& value : values_) value = std::isnan(value) ? 0 : std::nearbyint(value);
  }
  const ArrayPointer doubles =
      MakeList(arrow::list(arrow::float64()), std::move(value_offsets_),
               MakeFlat(arrow::float64(), std::move(values_), numbers),
               Validity(kinds_.size(), [&](size_t i) { return kinds_[i] != Kind::kNull; }));
  ASSIGN_OR_RETURN(const ArrayPointer cast, FromArrow(arrow::compute::Cast(*doubles, type_)));
  return FromArrow(cast->View(type_));
}

}  // namespace ballast::io
