#include "kernels/svm/algebra/host.h"

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "kernels/svm/algebra/simd.h"
#include "kernels/svm/rows.h"
#include "kernels/svm/stop_check.h"

namespace ballast::kernels {
namespace {

constexpr int64_t kHostValuesPerTask = 128 * kKiB;
// A transposed product is split into parts, each with a sum of its own. A part takes at least this
// many values for each column, so that adding up the parts costs little.
constexpr int64_t kLeastValuesPerColumn = 4;
constexpr int64_t kMostHostParts = 64;
// A product of matrices is made in tiles, whose right rows stay in the second-level cache.
constexpr int64_t kTile = 96;
constexpr int64_t kTileDepth = 512;

struct HostArray final : NumberArray {
  explicit HostArray(int64_t count) : values(count) {}
  Buffer<double> values;
};

HostBlock BlockOf(const MatrixBlock& block) {
  return {static_cast<HostArray*>(block.array)->values.data() + block.start, block.rows,
          block.pitch};
}

class HostMatrix final : public DataMatrix {
 public:
  HostMatrix(const MatrixView& matrix, ThreadPool& pool)
      : matrix_(matrix), pool_(pool), row_length_(1 + matrix.stored_values() / matrix.rows) {}

  absl::Status Multiply(std::span<const int32_t> rows, std::span<const double> weights,
                        std::span<double> products) override {
    pool_.ForRanges(rows.size(), RowsPerTask(), [&](int64_t begin, int64_t end) {
      DotRows(matrix_, rows.subspan(begin, end - begin), weights.data(), &products[begin]);
    });
    return absl::OkStatus();
  }

  absl::Status MultiplyTransposed(std::span<const int32_t> rows,
                                  std::span<const double> coefficients,
                                  std::span<double> sum) override {
    const int64_t grain = std::max({RowsPerTask(), CeilDiv(rows.size(), kMostHostParts),
                                    kLeastValuesPerColumn * matrix_.columns / row_length_});
    const int64_t others = CeilDiv(rows.size(), grain) - 1;  // The first part has `sum` itself.
    const int64_t pitch = RoundUp(sum.size(), 16);           // No two share a cache line.
    Buffer<double> parts(others * pitch);
    pool_.ForRanges(rows.size(), grain, [&](int64_t begin, int64_t end) {
      double* own = begin == 0 ? sum.data() : &parts[(begin / grain - 1) * pitch];
      std::fill_n(own, sum.size(), 0);
      AddRows(matrix_, rows.subspan(begin, end - begin), &coefficients[begin], own);
    });
    if (others == 0) return absl::OkStatus();
    pool_.ForRanges(sum.size(), kHostValuesPerTask / others, [&](int64_t begin, int64_t end) {
      for (int64_t part = 0; part < others; ++part) {
#pragma omp simd
        for (int64_t c = begin; c < end; ++c) sum[c] += parts[part * pitch + c];
      }
    });
    return absl::OkStatus();
  }

  absl::Status KernelValues(const KernelFunction& kernel, int64_t first_right,
                            std::span<const double> scales, const MatrixBlock& result) override {
    const HostBlock to = BlockOf(result);
    const bool distance = kernel.kind == KernelKind::kRbf;
    const int64_t grain = CeilDiv(RowsPerTask(), result.columns);
    matrix_.Visit([&](const auto* values) {
      pool_.ForRanges(result.rows, grain, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          for (int64_t j = 0; j < result.columns; ++j) {
            const double product = Product(values, i, first_right + j, distance);
            to.values[i * to.pitch + j] = scales[j] * ApplyKernel(kernel, product);
          }
        }
      });
    });
    return absl::OkStatus();
  }

 private:
  int64_t RowsPerTask() const { return CeilDiv(kHostValuesPerTask, row_length_); }

  // Returns the dot product of two rows, or their squared distance.
  template <typename T>
  double Product(const T* values, int64_t left, int64_t right, bool distance) const {
    if (matrix_.sparse()) {
      return MergeRows(matrix_.row_starts, matrix_.value_columns, values, left, right, distance);
    }
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t c = 0; c < matrix_.columns; ++c) {
      const double u = values[left * matrix_.columns + c];
      const double v = values[right * matrix_.columns + c];
      sum += distance ? (u - v) * (u - v) : u * v;
    }
    return sum;
  }

  const MatrixView matrix_;
  ThreadPool& pool_;
  const int64_t row_length_;
};

class HostAlgebra final : public Algebra {
 public:
  explicit HostAlgebra(ThreadPool& pool) : pool_(pool) {}

  absl::StatusOr<std::unique_ptr<NumberArray>> Allocate(int64_t count) override {
    return std::make_unique<HostArray>(count);
  }

  absl::Status Write(std::span<const double> from, NumberArray& to) override {
    std::ranges::copy(from, static_cast<HostArray&>(to).values.begin());
    return absl::OkStatus();
  }

  absl::Status Read(NumberArray& from, std::span<double> to) override {
    std::copy_n(static_cast<HostArray&>(from).values.begin(), to.size(), to.begin());
    return absl::OkStatus();
  }

  absl::Status Copy(const MatrixBlock& from, const MatrixBlock& to) override {
    const double* source = BlockOf(from).values;
    double* target = BlockOf(to).values;
    const int64_t grain = CeilDiv(kHostValuesPerTask, from.columns);
    pool_.ForRanges(from.rows, grain, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        std::copy_n(source + row * from.pitch, from.columns, target + row * to.pitch);
      }
    });
    return absl::OkStatus();
  }

  absl::Status Multiply(const MatrixProduct& product, const Progress& stop) override {
    StopCheck check(stop);
    const MatrixBlock& result = product.result;
    const int64_t depth = product.left.columns;
    const int64_t across = CeilDiv(result.columns, kTile);
    const int64_t grain = CeilDiv(kHostValuesPerTask, std::min(kTile, result.rows) * kTile * depth);
    const auto make_tile = [&](int64_t i, int64_t j) {
      const int64_t height = std::min(kTile, result.rows - i);
      const int64_t width = std::min(kTile, result.columns - j);
      if (product.lower_only && j >= i + height) return;
      const HostBlock to = BlockOf(result.Part(i, j, height, width));
      for (int64_t row = 0; row < height && !product.adds; ++row) {
        std::fill_n(to.values + row * to.pitch, width, 0);
      }
      for (int64_t k = 0; k < depth; k += kTileDepth) {
        const int64_t some = std::min(kTileDepth, depth - k);
        if (!check.Allows(height * width * some)) return;
        AddProduct(product.factor, BlockOf(product.left.Part(i, k, height, some)),
                   BlockOf(product.right.Part(j, k, width, some)), some, to);
      }
    };
    pool_.ForRanges(CeilDiv(result.rows, kTile) * across, grain, [&](int64_t begin, int64_t end) {
      for (int64_t t = begin; t < end; ++t) make_tile(t / across * kTile, t % across * kTile);
    });
    return check.status();
  }

  int64_t Footprint(const MatrixView& /*matrix*/, int64_t /*longest_list*/) const override {
    return 0;
  }

  absl::StatusOr<std::unique_ptr<DataMatrix>> Load(const MatrixView& matrix) override {
    return std::make_unique<HostMatrix>(matrix, pool_);
  }

 private:
  ThreadPool& pool_;
};

}  // namespace

std::unique_ptr<Algebra> MakeHostAlgebra(ThreadPool& pool) {
  return std::make_unique<HostAlgebra>(pool);
}

}  // namespace ballast::kernels
