#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

namespace ballast::io {

// Spark's VectorUDT, whose rows are each sparse (type 0) or dense (type 1):
// struct<type: int8, size: int32, indices: list<int32>, values: list<float64>>.
const std::shared_ptr<arrow::DataType>& VectorType();

// True for that struct, and for lists (plain, large or of fixed size) of integers or floats.
bool IsVector(const arrow::DataType& type);

// One cell of a vector column. A view.
struct Vector {
  int64_t index(size_t entry) const { return sparse ? indices[entry] : entry; }

  bool sparse = false;
  int64_t size = 0;
  // If sparse: one for each value, ascending, from 0 and below `size`.
  std::span<const int32_t> indices;
  // A null element of a list is NaN.
  std::span<const double> values;
};

// Reads the cells of a vector column. Keeps the array alive. Thread-safe.
class VectorColumn {
 public:
  // InvalidArgument unless the type IsVector and every cell keeps the promises of Vector. The
  // message counts rows from `first_row`.
  static absl::StatusOr<VectorColumn> Create(std::shared_ptr<arrow::Array> array,
                                             int64_t first_row = 0);

  int64_t rows() const { return cells_.size(); }
  bool IsNull(int64_t row) const;
  // A null cell is empty.
  const Vector& operator[](int64_t row) const { return cells_[row]; }

 private:
  VectorColumn() = default;

  absl::Status ReadList();
  absl::Status ReadStruct(int64_t first_row);

  std::shared_ptr<arrow::Array> array_;
  std::shared_ptr<arrow::Array> values_;  // As float64.
  std::vector<Vector> cells_;
};

// Builds a vector column.
class VectorBuilder {
 public:
  // `type` must be IsVector. A list holds every cell densely, and rounds to the nearest if its
  // elements are integers.
  explicit VectorBuilder(std::shared_ptr<arrow::DataType> type = VectorType());

  void Append(const Vector& vector);
  void AppendNull();

  // The last call.
  absl::StatusOr<std::shared_ptr<arrow::Array>> Finish();

 private:
  enum class Kind : int8_t { kSparse = 0, kDense = 1, kNull };

  void EndCell(Kind kind, int64_t size);
  absl::StatusOr<std::shared_ptr<arrow::Array>> FinishStruct();
  absl::StatusOr<std::shared_ptr<arrow::Array>> FinishList();

  std::shared_ptr<arrow::DataType> type_;
  std::vector<Kind> kinds_;
  std::vector<int32_t> sizes_;
  std::vector<int32_t> index_offsets_ = {0};
  std::vector<int32_t> value_offsets_ = {0};
  std::vector<int32_t> indices_;
  std::vector<double> values_;
};

}  // namespace ballast::io
