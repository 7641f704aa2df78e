#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

namespace ballast::kernels {

enum class Precision { kFloat32, kFloat64 };

// Rows of finite numbers in host memory that someone else owns: dense and row-major, or CSR.
struct MatrixView {
  template <typename T>
  static MatrixView Dense(const T* values, int64_t rows, int64_t columns) {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);
    return {.rows = rows,
            .columns = columns,
            .precision = std::is_same_v<T, float> ? Precision::kFloat32 : Precision::kFloat64,
            .values = values};
  }

  // Row r has the entries from row_starts[r] to row_starts[r + 1], with their columns ascending.
  template <typename T>
  static MatrixView Sparse(const T* values, const int32_t* value_columns,
                           std::span<const int64_t> row_starts, int64_t columns) {
    MatrixView view = Dense(values, row_starts.size() - 1, columns);
    view.row_starts = row_starts.data();
    view.value_columns = value_columns;
    return view;
  }

  bool sparse() const { return row_starts != nullptr; }
  int64_t value_bytes() const { return precision == Precision::kFloat32 ? 4 : 8; }
  int64_t stored_values() const {
    return sparse() ? row_starts[rows] - row_starts[0] : rows * columns;
  }

  // Calls `function` with the values as a `const float*` or a `const double*`.
  template <typename Function>
  decltype(auto) Visit(Function&& function) const {
    if (precision == Precision::kFloat32) return function(static_cast<const float*>(values));
    return function(static_cast<const double*>(values));
  }

  // The rows from `begin` to `end`. A sparse slice keeps `values`, so row_starts[0] need not be 0.
  MatrixView Slice(int64_t begin, int64_t end) const {
    MatrixView slice = *this;
    slice.rows = end - begin;
    if (sparse()) {
      slice.row_starts += begin;
    } else {
      slice.values = static_cast<const char*>(values) + begin * columns * value_bytes();
    }
    return slice;
  }

  int64_t rows = 0;
  int64_t columns = 0;
  Precision precision = Precision::kFloat32;
  const void* values = nullptr;
  const int64_t* row_starts = nullptr;     // Sparse only.
  const int32_t* value_columns = nullptr;  // Sparse only.
};

}  // namespace ballast::kernels
