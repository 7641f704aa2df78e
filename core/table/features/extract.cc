#include "core/table/features/extract.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/array/array_nested.h"
#include "arrow/record_batch.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/vectors.h"
#include "core/table/numbers.h"

namespace ballast::table {
namespace {

// Columns become rows in tiles of this many rows, whose cache lines stay in the first-level cache.
constexpr int64_t kTileRows = 256;
constexpr size_t kRunColumns = 16;

template <typename T>
bool AreFinite(const T* values, int64_t count) {
  int others = 0;
#pragma omp simd reduction(| : others)
  for (int64_t i = 0; i < count; ++i)
    others |= !(std::abs(values[i]) <= std::numeric_limits<T>::max());
  return others == 0;
}

absl::StatusOr<io::VectorColumn> OpenVectors(const Block& block, int column) {
  auto vectors = io::VectorColumn::Create(block.batch->column(column), block.first_row);
  if (vectors.ok()) return vectors;
  return io::Within(absl::StrCat("column ", Quoted(block.batch->column_name(column))),
                    vectors.status());
}

// Opens a vector column, checks its cells and counts those that lack a value.
absl::StatusOr<io::VectorColumn> ReadVectors(const Block& block, const NumericColumn& column,
                                             MissingCounter& missing) {
  ASSIGN_OR_RETURN(io::VectorColumn vectors, OpenVectors(block, column.column));
  for (int64_t i = 0; i < block.size(); ++i) {
    const io::Vector& vector = vectors[i];
    bool complete = !vectors.IsNull(i);
    if (complete && vector.size != column.width) {
      return absl::InvalidArgumentError(
          absl::StrCat(block.Locate(i, column.column), ": the vector has ", vector.size,
                       " elements where ", column.width, " are expected"));
    }
    for (const double value : vector.values) {
      if (std::isfinite(value)) continue;
      if (std::isinf(value)) return io::Within(block.Locate(i, column.column), InfinityError());
      complete = false;
    }
    if (!complete) missing.Add(column.column, block.RowNumber(i));
  }
  return vectors;
}

absl::Status ReadScalars(const Block& block, int column, int64_t begin, std::span<double> out,
                         MissingCounter& missing) {
  RETURN_IF_ERROR(ReadFiniteNumbers(block, column, begin, out));
  for (size_t i = 0; i < out.size(); ++i) {
    if (std::isnan(out[i])) missing.Add(column, block.RowNumber(begin + i));
  }
  return absl::OkStatus();
}

// Fills one block's rows of a dense matrix.
template <typename T>
class DenseWriter {
 public:
  DenseWriter(const Block& block, T* out, int64_t width, MissingCounter& missing)
      : block_(block), rows_(block.size()), out_(out), width_(width), missing_(missing) {}

  // Stops early, leaving the rows unfinished, if a value does not fit T.
  absl::Status Write(std::span<const NumericColumn> columns) {
    int64_t place = 0;
    for (size_t first = 0; first < columns.size() && lossless_;) {
      if (columns[first].is_vector) {
        if (!CopyVectors(columns[first], place))
          RETURN_IF_ERROR(WriteVectors(columns[first], place));
        place += columns[first++].width;
        continue;
      }
      const auto rest = columns.subspan(first, std::min(kRunColumns, columns.size() - first));
      const std::span run(rest.begin(), std::ranges::find_if(rest, &NumericColumn::is_vector));
      if (!CopyScalars(run, place)) RETURN_IF_ERROR(WriteScalars(run, place));
      place += run.size();
      first += run.size();
    }
    return absl::OkStatus();
  }

  bool lossless() const { return lossless_; }

 private:
  void Check(std::span<const double> values) {
    if constexpr (std::is_same_v<T, float>) lossless_ &= std::ranges::all_of(values, FitsFloat32);
  }

  // Returns the array's values, if they are all there and of type T, and otherwise null.
  static const T* PlainValues(const arrow::ArrayData& array) {
    const bool is_plain = array.type->id() == arrow::CTypeTraits<T>::ArrowType::type_id;
    return is_plain && array.GetNullCount() == 0 ? array.GetValues<T>(1) : nullptr;
  }

  // These two take the commonest case quickly. They return false, having perhaps written some
  // cells, unless every value is a finite T.
  bool CopyScalars(std::span<const NumericColumn> run, int64_t place) {
    std::array<const T*, kRunColumns> from;
    for (size_t c = 0; c < run.size(); ++c) {
      from[c] = PlainValues(*block_.batch->column_data()[run[c].column]);
      if (from[c] == nullptr || !AreFinite(from[c], rows_)) return false;
    }
    for (int64_t i = 0; i < rows_; ++i) {
      for (size_t c = 0; c < run.size(); ++c) out_[i * width_ + place + c] = from[c][i];
    }
    return true;
  }

  bool CopyVectors(const NumericColumn& column, int64_t place) {
    const std::shared_ptr<arrow::Array> array = block_.batch->column(column.column);
    if (array->null_count() > 0) return false;
    const auto copy = [&](const auto& lists) {
      const T* values = PlainValues(*lists.values()->data());
      for (int64_t i = 0; values != nullptr && i < rows_; ++i) {
        const T* row = values + lists.value_offset(i);
        if (lists.value_length(i) != column.width || !AreFinite(row, column.width)) return false;
        std::copy_n(row, column.width, out_ + i * width_ + place);
      }
      return values != nullptr;
    };
    if (array->type_id() == arrow::Type::LIST) return copy(static_cast<arrow::ListArray&>(*array));
    return array->type_id() == arrow::Type::FIXED_SIZE_LIST &&
           copy(static_cast<arrow::FixedSizeListArray&>(*array));
  }

  absl::Status WriteScalars(std::span<const NumericColumn> run, int64_t place) {
    for (int64_t begin = 0; begin < rows_ && lossless_; begin += kTileRows) {
      for (size_t c = 0; c < run.size(); ++c) {
        RETURN_IF_ERROR(WriteTile(run[c].column, begin, place + c));
      }
    }
    return absl::OkStatus();
  }

  absl::Status WriteTile(int column, int64_t begin, int64_t place) {
    std::array<double, kTileRows> tile;
    const std::span<double> cells(tile.data(), std::min(kTileRows, block_.size() - begin));
    RETURN_IF_ERROR(ReadScalars(block_, column, begin, cells, missing_));
    Check(cells);
    T* const out = out_ + begin * width_ + place;
    for (size_t i = 0; i < cells.size(); ++i) out[i * width_] = cells[i];
    return absl::OkStatus();
  }

  absl::Status WriteVectors(const NumericColumn& column, int64_t place) {
    ASSIGN_OR_RETURN(const io::VectorColumn vectors, ReadVectors(block_, column, missing_));
    for (int64_t i = 0; i < block_.size() && lossless_; ++i) {
      const io::Vector& vector = vectors[i];
      T* const out = out_ + i * width_ + place;
      if (vector.sparse || vectors.IsNull(i)) {
        std::fill_n(out, column.width, vectors.IsNull(i) ? std::numeric_limits<T>::quiet_NaN() : 0);
      }
      Check(vector.values);
      for (size_t j = 0; j < vector.values.size(); ++j) out[vector.index(j)] = vector.values[j];
    }
    return absl::OkStatus();
  }

  const Block& block_;
  const int64_t rows_;
  T* const out_;
  const int64_t width_;
  MissingCounter& missing_;
  bool lossless_ = true;
};

// Tries float32 first. Where that loses something, the first rows nearly always show it.
template <typename T = float>
absl::StatusOr<Matrix> ExtractDense(const FeatureEncoding& encoding, const Rows& rows,
                                    std::span<MissingCounter> missing, ThreadPool& pool) {
  const int64_t width = encoding.numeric_width();
  Buffer<T> values(rows.size() * width);
  std::atomic<bool> lossless = true;
  RETURN_IF_ERROR(pool.ForEach(rows.blocks().size(), [&](int64_t b) {
    if (!lossless) return absl::OkStatus();
    missing[b] = {};
    DenseWriter<T> writer(rows.blocks()[b], values.data() + rows.start(b) * width, width,
                          missing[b]);
    RETURN_IF_ERROR(writer.Write(encoding.numeric));
    if (!writer.lossless()) lossless = false;
    return absl::OkStatus();
  }));
  if (lossless) return Matrix(std::move(values), rows.size(), width);
  values = Buffer<T>();
  return ExtractDense<double>(encoding, rows, missing, pool);
}

// One block's rows of a sparse matrix.
struct SparseRows {
  void Add(int64_t column, double value) {
    if (value == 0) return;
    columns.push_back(column);
    values.push_back(value);
  }

  std::vector<double> values;
  std::vector<int32_t> columns;
  std::vector<int64_t> ends;
};

absl::StatusOr<SparseRows> ReadSparse(const Block& block, std::span<const NumericColumn> columns,
                                      MissingCounter& missing) {
  std::vector<io::VectorColumn> vectors;
  std::vector<Buffer<double>> scalars;
  for (const NumericColumn& column : columns) {
    if (column.is_vector) {
      ASSIGN_OR_RETURN(io::VectorColumn cells, ReadVectors(block, column, missing));
      vectors.push_back(std::move(cells));
    } else {
      RETURN_IF_ERROR(
          ReadScalars(block, column.column, 0, scalars.emplace_back(block.size()), missing));
    }
  }
  SparseRows rows;
  for (int64_t i = 0; i < block.size(); ++i) {
    auto next_vectors = vectors.begin();
    auto next_scalars = scalars.begin();
    int64_t place = 0;
    for (const NumericColumn& column : columns) {
      if (column.is_vector) {
        const io::Vector& vector = (*next_vectors++)[i];
        for (size_t j = 0; j < vector.values.size(); ++j) {
          rows.Add(place + vector.index(j), vector.values[j]);
        }
      } else {
        rows.Add(place, (*next_scalars++)[i]);
      }
      place += column.width;
    }
    rows.ends.push_back(rows.values.size());
  }
  return rows;
}

absl::StatusOr<Matrix> ExtractSparse(const FeatureEncoding& encoding, const Rows& rows,
                                     std::span<MissingCounter> missing, ThreadPool& pool) {
  std::vector<SparseRows> parts(rows.blocks().size());
  RETURN_IF_ERROR(pool.ForEach(parts.size(), [&](int64_t b) -> absl::Status {
    ASSIGN_OR_RETURN(parts[b], ReadSparse(rows.blocks()[b], encoding.numeric, missing[b]));
    return absl::OkStatus();
  }));
  Buffer<int64_t> starts(1, 0);
  starts.reserve(rows.size() + 1);
  for (const SparseRows& part : parts) {
    const int64_t first = starts.back();
    for (const int64_t end : part.ends) starts.push_back(first + end);
  }
  Buffer<double> values(starts.back());
  Buffer<int32_t> columns(starts.back());
  pool.ForRanges(parts.size(), 1, [&](int64_t b, int64_t /*end*/) {
    const SparseRows part = std::move(parts[b]);
    std::ranges::copy(part.values, values.begin() + starts[rows.start(b)]);
    std::ranges::copy(part.columns, columns.begin() + starts[rows.start(b)]);
  });
  Matrix matrix(std::move(values), std::move(columns), std::move(starts), encoding.numeric_width());
  matrix.Narrow(pool);
  return matrix;
}

}  // namespace

absl::StatusOr<Features> ExtractNumbers(const FeatureEncoding& encoding, const Rows& rows,
                                        ThreadPool& pool) {
  if (encoding.numeric_width() > kMaxFeatures) return TooManyFeatures(encoding.numeric_width());
  std::vector<MissingCounter> missing(rows.blocks().size());
  ASSIGN_OR_RETURN(Matrix numbers, encoding.sparse ? ExtractSparse(encoding, rows, missing, pool)
                                                   : ExtractDense(encoding, rows, missing, pool));
  Features features = {.numbers = std::move(numbers)};
  AppendMissing(missing, features.missing);
  return features;
}

absl::StatusOr<int64_t> VectorSize(const Rows& rows, int column) {
  for (const Block& block : rows.blocks()) {
    const std::shared_ptr<arrow::Array> cells = block.batch->column(column);
    for (int32_t i = 0; i < cells->length(); ++i) {
      if (cells->IsNull(i)) continue;
      const Block one = {.batch = block.batch->Slice(i, 1), .first_row = block.RowNumber(i)};
      ASSIGN_OR_RETURN(const io::VectorColumn vectors, OpenVectors(one, column));
      return vectors[0].size;
    }
  }
  return 0;
}

VectorCounts CountVectors(const Rows& rows, std::span<const Role> roles) {
  VectorCounts counts;
  for (size_t column = 0; column < roles.size(); ++column) {
    // Only Spark's struct can be sparse.
    const arrow::Type::type type = rows.schema().field(column)->type()->id();
    if (roles[column] != Role::kNumeric || type != arrow::Type::STRUCT) continue;
    for (const Block& block : rows.blocks()) {
      const absl::StatusOr<io::VectorColumn> vectors = OpenVectors(block, column);
      for (int64_t i = 0; vectors.ok() && i < vectors->rows(); ++i) {
        if (!vectors->IsNull(i)) ++((*vectors)[i].sparse ? counts.sparse : counts.dense);
      }
    }
  }
  return counts;
}

}  // namespace ballast::table
