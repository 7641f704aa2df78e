#include "kernels/neighbors/space.h"

#include <algorithm>
#include <cmath>

#include "kernels/neighbors/selection.h"

namespace ballast::kernels {
namespace {

constexpr int64_t kSampleRows = 63;

double Quantile(std::vector<double>& values, double share) {
  const auto at = values.begin() + static_cast<int64_t>(share * (values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

// By medians and quartiles, which outliers cannot move.
void DescribeColumns(const MatrixView& matrix, const std::vector<int32_t>& sample, Space& space) {
  std::vector<double> column_values(sample.size());
  double widest = 0;
  matrix.Visit([&](const auto* values) {
    for (int64_t column = 0; column < matrix.columns; ++column) {
      for (size_t i = 0; i < sample.size(); ++i) {
        column_values[i] = values[sample[i] * matrix.columns + column];
      }
      space.centre.push_back(Quantile(column_values, 0.5));
      const double spread = Quantile(column_values, 0.75) - Quantile(column_values, 0.25);
      if (spread > widest) {
        widest = spread;
        space.widest_column = column;
      }
    }
  });
}

// The row's distance from the centre, without overflow or underflow on the way.
double Norm(const MatrixView& matrix, int64_t row, const std::vector<double>& centre) {
  const int64_t begin = matrix.sparse() ? matrix.row_starts[row] : row * matrix.columns;
  const int64_t end = matrix.sparse() ? matrix.row_starts[row + 1] : begin + matrix.columns;
  return matrix.Visit([&](const auto* values) {
    double norm = 0;
    for (int64_t at = begin; at < end; ++at) {
      norm = std::hypot(norm, values[at] - (matrix.sparse() ? 0.0 : centre[at - begin]));
    }
    return norm;
  });
}

double Scale(const MatrixView& matrix, const std::vector<int32_t>& sample, const Space& space) {
  constexpr int kLargestExponent = 500;
  const double code_norm = std::sqrt(space.code_penalty) * std::sqrt(space.code_columns);
  std::vector<double> norms;
  for (const int32_t row : sample) {
    const double norm = std::hypot(Norm(matrix, row, space.centre), code_norm);
    if (norm > 0) norms.push_back(std::min(norm, DBL_MAX));
  }
  if (norms.empty()) return 1;
  const int exponent = std::ilogb(kTypicalNorm) - std::ilogb(Quantile(norms, 0.75));
  return std::ldexp(1.0, std::clamp(exponent, -kLargestExponent, kLargestExponent));
}

// Returns whether sparse rows are narrow or full enough for the dense kernels to be the faster.
bool IsWorthExpanding(const MatrixView& matrix) {
  constexpr int64_t kNarrow = 512;
  constexpr int64_t kCellsPerValue = 16;
  return matrix.columns <= kNarrow ||
         matrix.rows * matrix.columns <= kCellsPerValue * matrix.stored_values();
}

}  // namespace

Space DescribeSpace(const Points& queries, const Points& references, double code_penalty) {
  const MatrixView& matrix = queries.values;
  Space space{.sparse = matrix.sparse() &&
                        !(IsWorthExpanding(matrix) && IsWorthExpanding(references.values)),
              .columns = matrix.columns,
              .precision = std::max(matrix.precision, references.values.precision),
              .code_columns = queries.code_columns,
              .code_penalty = code_penalty};
  const std::vector<int32_t> sample = SampleIndices(matrix.rows, kSampleRows);
  if (!matrix.sparse()) DescribeColumns(matrix, sample, space);
  if (!space.sparse) space.centre.resize(matrix.columns);
  space.scale = Scale(matrix, sample, space);
  return space;
}

}  // namespace ballast::kernels
