#pragma once

#include <string>

#include "absl/status/statusor.h"

#include "base/buffer.h"
#include "kernels/matrix.h"

namespace ballast::bench {

// A float32 or float64 NumPy array in C order. A vector is one column.
struct NpyArray {
  kernels::MatrixView view() const {
    return {.rows = rows, .columns = columns, .precision = precision, .values = bytes.data()};
  }

  int64_t rows = 0;
  int64_t columns = 1;
  kernels::Precision precision = kernels::Precision::kFloat32;
  Buffer<char> bytes;
};

absl::StatusOr<NpyArray> ReadNpy(const std::string& path);

}  // namespace ballast::bench
