// Test matrices, and kernel values in plain float64.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/matrix.h"
#include "kernels/svm/kernel_function.h"

namespace ballast {

// The same values in every layout.
class TestRows {
 public:
  TestRows(int64_t columns, std::vector<double> values);

  int64_t size() const { return starts_.size() - 1; }
  int64_t columns() const { return columns_; }
  std::span<const double> operator[](int64_t row) const {
    return std::span(values_).subspan(row * columns_, columns_);
  }
  TestRows Select(std::span<const int64_t> rows) const;

  kernels::MatrixView Dense() const;
  kernels::MatrixView DenseFloats() const;  // Rounded.
  kernels::MatrixView Sparse() const;

 private:
  int64_t columns_;
  std::vector<double> values_;
  std::vector<float> floats_;
  std::vector<int64_t> starts_ = {0};
  std::vector<int32_t> nonzero_columns_;
  std::vector<double> nonzeros_;
};

// Normal values that floats hold, scaled, and then shifted in the first column.
struct RowRecipe {
  int64_t columns = 5;
  double density = 1;
  double scale = 1;
  double offset = 0;
  bool whole = false;  // Rounded to whole numbers.
};
TestRows RandomRows(int64_t rows, const RowRecipe& recipe, uint64_t seed);

// Classes that overlap, of which each has a row. They follow the last columns.
std::vector<int32_t> NoisyClasses(const TestRows& rows, int class_count, uint64_t seed);

// The shorter row is padded with zeros.
double PlainKernel(const kernels::KernelFunction& kernel, std::span<const double> u,
                   std::span<const double> v);

// The sum of weights[i] x K(rows[members[i]], target).
double PlainSum(const kernels::KernelFunction& kernel, const TestRows& rows,
                std::span<const int64_t> members, std::span<const double> weights,
                std::span<const double> target);

}  // namespace ballast
