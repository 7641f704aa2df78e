#include "core/svm/newton/cholesky.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/status_macros.h"
#include "core/svm/loops.h"

namespace ballast::svm {
namespace {

using kernels::MatrixBlock;

// A pivot that rounding has swamped is replaced with this multiple of its added diagonal entry.
constexpr double kReplacedPivot = 1e16;

// The host factors the diagonal blocks, and the algebra does the rest.
int64_t BlockSize(int64_t size) { return std::min<int64_t>(size, size <= 1024 ? 32 : 128); }

double DotOfFirst(const double* left, const double* right, size_t count) {
  return svm::Dot({left, count}, {right, count});
}

void FactorInPlace(std::span<const double> diagonal, double* block) {
  const int64_t size = diagonal.size();
  for (int64_t i = 0; i < size; ++i) {
    double* row = block + i * size;
    for (int64_t j = 0; j < i; ++j) {
      row[j] = (row[j] - DotOfFirst(row, block + j * size, j)) / block[j * size + j];
    }
    const double pivot = row[i] - DotOfFirst(row, row, i) + diagonal[i];
    row[i] = std::sqrt(pivot >= diagonal[i] / 2 ? pivot : kReplacedPivot * diagonal[i]);
  }
}

}  // namespace

Cholesky::Cholesky(kernels::Algebra& algebra, int64_t size)
    : algebra_(&algebra), size_(size), block_(BlockSize(size)) {}

absl::StatusOr<Cholesky> Cholesky::Create(kernels::Algebra& algebra, int64_t size) {
  Cholesky result(algebra, size);
  ASSIGN_OR_RETURN(result.matrix_, algebra.Allocate(size * size));
  ASSIGN_OR_RETURN(result.inverses_, algebra.Allocate(2 * size * result.block_));
  ASSIGN_OR_RETURN(result.scratch_, algebra.Allocate(2 * size * result.block_));
  return result;
}

int64_t Cholesky::Bytes(int64_t size) {
  return size * (size + 4 * BlockSize(size)) * int64_t{sizeof(double)};
}

MatrixBlock Cholesky::Inverse(int64_t first, bool transposed) const {
  const int64_t width = std::min(block_, size_ - first);
  return {inverses_.get(), (2 * first + (transposed ? width : 0)) * block_, width, width, block_};
}

absl::Status Cholesky::InvertBlock(int64_t first, std::span<const double> diagonal) {
  const int64_t width = diagonal.size();
  const MatrixBlock both = {scratch_.get(), 0, 2 * width, width, width};
  std::vector<double> factor(width * width);
  RETURN_IF_ERROR(
      algebra_->Copy(matrix().Part(first, first, width, width), both.Part(0, 0, width, width)));
  RETURN_IF_ERROR(algebra_->Read(*scratch_, factor));
  FactorInPlace(diagonal, factor.data());

  std::vector<double> inverses(2 * factor.size());
  for (int64_t j = 0; j < width; ++j) {
    double* column = &inverses[(width + j) * width];
    for (int64_t i = j; i < width; ++i) {
      const double* row = &factor[i * width];
      inverses[i * width + j] = column[i] =
          ((i == j) - DotOfFirst(row + j, column + j, i - j)) / row[i];
    }
  }
  RETURN_IF_ERROR(algebra_->Write(inverses, *scratch_));
  return algebra_->Copy(both, Inverse(first, false).Part(0, 0, 2 * width, width));
}

absl::Status Cholesky::Factor(std::span<const double> diagonal, const Progress& stop) {
  for (int64_t first = 0; first < size_; first += block_) {
    const MatrixBlock inverse = Inverse(first, false);
    const int64_t next = first + inverse.rows;
    const int64_t rest = size_ - next;
    RETURN_IF_ERROR(InvertBlock(first, diagonal.subspan(first, inverse.rows)));
    if (rest == 0) break;
    const MatrixBlock below = matrix().Part(next, first, rest, block_);
    const MatrixBlock panel = {scratch_.get(), 0, rest, block_, block_};
    RETURN_IF_ERROR(stop.Report(0));
    RETURN_IF_ERROR(algebra_->Multiply({below, inverse, panel}, stop));
    RETURN_IF_ERROR(
        algebra_->Multiply({inverse, below, matrix().Part(first, next, block_, rest)}, stop));
    RETURN_IF_ERROR(algebra_->Copy(panel, below));
    RETURN_IF_ERROR(algebra_->Multiply({.left = panel,
                                        .right = panel,
                                        .result = matrix().Part(next, next, rest, rest),
                                        .factor = -1,
                                        .adds = true,
                                        .lower_only = true},
                                       stop));
  }
  return absl::OkStatus();
}

absl::Status Cholesky::Solve(std::span<double> vector) {
  RETURN_IF_ERROR(algebra_->Write(vector, *scratch_));
  const MatrixBlock outer = {scratch_.get(), 0, 1, size_, size_};
  const MatrixBlock inner = outer.Part(1, 0, 1, size_);
  // Solves for one block of `to`, and takes its share out of the `count` unknowns from `begin` on.
  const auto eliminate = [&](int64_t first, bool backwards, int64_t begin, int64_t count) {
    const MatrixBlock inverse = Inverse(first, backwards);
    const MatrixBlock& from = backwards ? inner : outer;
    const MatrixBlock solved = (backwards ? outer : inner).Part(0, first, 1, inverse.rows);
    RETURN_IF_ERROR(
        algebra_->Multiply({from.Part(0, first, 1, inverse.rows), inverse, solved}, {}));
    if (count <= 0) return absl::OkStatus();
    return algebra_->Multiply({.left = solved,
                               .right = matrix().Part(begin, first, count, inverse.rows),
                               .result = from.Part(0, begin, 1, count),
                               .factor = -1,
                               .adds = true},
                              {});
  };
  int64_t first = 0;
  for (; first < size_; first += block_) {
    RETURN_IF_ERROR(eliminate(first, false, first + block_, size_ - first - block_));
  }
  while ((first -= block_) >= 0) RETURN_IF_ERROR(eliminate(first, true, 0, first));
  return algebra_->Read(*scratch_, vector);
}

}  // namespace ballast::svm
