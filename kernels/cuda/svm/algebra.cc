#include "kernels/cuda/svm/algebra.h"

#include <algorithm>
#include <utility>

#include "base/status_macros.h"
#include "kernels/cuda/svm/algebra_launch.h"
#include "kernels/cuda/svm/arrays.h"
#include "kernels/svm/algebra/layout.h"

namespace ballast::kernels::cuda::svm {
namespace {

struct Numbers final : NumberArray {
  explicit Numbers(DeviceArray<double> values) : values(std::move(values)) {}
  DeviceArray<double> values;
};

double* ValuesOf(NumberArray& array) { return static_cast<Numbers&>(array).values.get(); }

DeviceBlock BlockOf(const MatrixBlock& block) {
  return {ValuesOf(*block.array) + block.start, block.rows, block.columns, block.pitch};
}

class Matrix final : public DataMatrix {
 public:
  explicit Matrix(Stream& stream) : stream_(stream), arrays_(stream) {}

  absl::Status Load(const MatrixView& matrix) {
    RETURN_IF_ERROR(stream_.Select());
    row_count_ = matrix.rows;
    rows_ = {.columns = matrix.columns, .pitch = matrix.columns};
    if (matrix.sparse()) return LoadSparse(matrix);
    rows_.floats = matrix.precision == Precision::kFloat32;
    const std::span bytes(static_cast<const char*>(matrix.values),
                          matrix.stored_values() * matrix.value_bytes());
    ASSIGN_OR_RETURN(rows_.values, arrays_.Copy(bytes));
    return absl::OkStatus();
  }

  absl::Status Multiply(std::span<const int32_t> rows, std::span<const double> weights,
                        std::span<double> products) override {
    RETURN_IF_ERROR(stream_.Select());
    Arrays arrays(stream_);
    ASSIGN_OR_RETURN(const int32_t* list, arrays.Copy(rows));
    ASSIGN_OR_RETURN(const double* from, arrays.Copy(weights));
    ASSIGN_OR_RETURN(double* to, arrays.Allocate<double>(rows.size()));
    DotRows(stream_.get(), rows_, list, rows.size(), from, 1, /*adds=*/false, to);
    return stream_.Download(to, rows.size(), products.data());
  }

  absl::Status MultiplyTransposed(std::span<const int32_t> rows,
                                  std::span<const double> coefficients,
                                  std::span<double> sum) override {
    RETURN_IF_ERROR(stream_.Select());
    Arrays arrays(stream_);
    ASSIGN_OR_RETURN(const int32_t* list, arrays.Copy(rows));
    ASSIGN_OR_RETURN(const double* from, arrays.Copy(coefficients));
    ASSIGN_OR_RETURN(double* to, arrays.Allocate<double>(sum.size()));
    if (rows_.starts == nullptr) {
      const int64_t segment_rows = DenseSegmentRows(rows.size());
      const int64_t each = CeilDiv(rows.size(), segment_rows);
      ASSIGN_OR_RETURN(double* segment_sums, arrays.Allocate<double>(each * sum.size()));
      SumDenseSegments(stream_.get(), rows_, list, rows.size(), segment_rows, from, segment_sums);
      AddUpSegments(stream_.get(), segment_sums, nullptr, each, sum.size(), to);
    } else {
      RETURN_IF_ERROR(
          Check(cudaMemsetAsync(by_row_, 0, row_count_ * sizeof(double), stream_.get())));
      int64_t begin = 0;
      for (const int64_t end : AscendingRunEnds(rows)) {
        Scatter(stream_.get(), list + begin, end - begin, from + begin, by_row_);
        begin = end;
      }
      DotRows(stream_.get(), segments_, nullptr, segment_count_, by_row_, 1, /*adds=*/false,
              segment_sums_);
      AddUpSegments(stream_.get(), segment_sums_, first_segments_, 0, sum.size(), to);
    }
    return stream_.Download(to, sum.size(), sum.data());
  }

  absl::Status KernelValues(const KernelFunction& kernel, int64_t first_right,
                            std::span<const double> scales, const MatrixBlock& result) override {
    RETURN_IF_ERROR(stream_.Select());
    ASSIGN_OR_RETURN(const DeviceArray<double> copy, stream_.Copy(scales.data(), scales.size()));
    FillKernelValues(stream_.get(), rows_, kernel, first_right, copy.get(), BlockOf(result));
    return stream_.Wait();
  }

 private:
  absl::Status LoadSparse(const MatrixView& matrix) {
    const int64_t first = matrix.row_starts[0];
    const int64_t count = matrix.stored_values();
    Buffer<int64_t> starts(matrix.row_starts, matrix.row_starts + matrix.rows + 1);
    for (int64_t& start : starts) start -= first;
    ASSIGN_OR_RETURN(rows_.starts, arrays_.Copy(starts));
    ASSIGN_OR_RETURN(rows_.value_columns,
                     arrays_.Copy(std::span(matrix.value_columns + first, count)));
    ASSIGN_OR_RETURN(double* widened, arrays_.Allocate<double>(count));
    rows_.values = widened;
    const auto widen = [&](int64_t begin, int64_t end, void* items) {
      matrix.Visit([&](const auto* values) {
        std::copy(values + first + begin, values + first + end, static_cast<double*>(items));
      });
    };
    RETURN_IF_ERROR(stream_.UploadItems(count, sizeof(double), widen, widened));

    const ColumnSegments segments = SplitIntoColumns(matrix, stream_.pool());
    segment_count_ = segments.first_segments.back();
    ASSIGN_OR_RETURN(first_segments_, arrays_.Copy(segments.first_segments));
    ASSIGN_OR_RETURN(segments_.starts, arrays_.Copy(segments.starts));
    ASSIGN_OR_RETURN(segments_.value_columns, arrays_.Copy(segments.rows));
    ASSIGN_OR_RETURN(segments_.values, arrays_.Copy(segments.values));
    ASSIGN_OR_RETURN(segment_sums_, arrays_.Allocate<double>(segment_count_));
    ASSIGN_OR_RETURN(by_row_, arrays_.Allocate<double>(row_count_));
    return absl::OkStatus();
  }

  Stream& stream_;
  Arrays arrays_;
  int64_t row_count_ = 0;
  StoredMatrix rows_ = {};
  // The rest is for sparse rows. Each segment of a column is a row of `segments_`.
  StoredMatrix segments_ = {};
  int64_t segment_count_ = 0;
  const int64_t* first_segments_ = nullptr;
  double* segment_sums_ = nullptr;
  double* by_row_ = nullptr;
};

class CudaAlgebra final : public Algebra {
 public:
  explicit CudaAlgebra(Stream& stream) : stream_(stream) {}

  absl::StatusOr<std::unique_ptr<NumberArray>> Allocate(int64_t count) override {
    RETURN_IF_ERROR(stream_.Select());
    ASSIGN_OR_RETURN(DeviceArray<double> values, stream_.Allocate<double>(count));
    return std::make_unique<Numbers>(std::move(values));
  }

  absl::Status Write(std::span<const double> from, NumberArray& to) override {
    RETURN_IF_ERROR(stream_.Select());
    return stream_.Upload(from.data(), from.size(), ValuesOf(to));
  }

  absl::Status Read(NumberArray& from, std::span<double> to) override {
    RETURN_IF_ERROR(stream_.Select());
    return stream_.Download(ValuesOf(from), to.size(), to.data());
  }

  absl::Status Copy(const MatrixBlock& from, const MatrixBlock& to) override {
    RETURN_IF_ERROR(stream_.Select());
    return Check(cudaMemcpy2DAsync(BlockOf(to).values, to.pitch * sizeof(double),
                                   BlockOf(from).values, from.pitch * sizeof(double),
                                   from.columns * sizeof(double), from.rows,
                                   cudaMemcpyDeviceToDevice, stream_.get()));
  }

  absl::Status Multiply(const MatrixProduct& product, const Progress& /*stop*/) override {
    RETURN_IF_ERROR(stream_.Select());
    const DeviceBlock left = BlockOf(product.left);
    const DeviceBlock right = BlockOf(product.right);
    const DeviceBlock result = BlockOf(product.result);
    if (left.rows == 1) {
      DotRows(stream_.get(),
              {.values = right.values, .columns = right.columns, .pitch = right.pitch}, nullptr,
              right.rows, left.values, product.factor, product.adds, result.values);
      return absl::OkStatus();
    }
    MultiplyBlocks(stream_.get(), left, right, product.factor, product.adds, product.lower_only,
                   result);
    return stream_.Wait();
  }

  int64_t Footprint(const MatrixView& matrix, int64_t longest_list) const override {
    return DataMatrixBytes(matrix, matrix.value_bytes(), longest_list);
  }

  absl::StatusOr<std::unique_ptr<DataMatrix>> Load(const MatrixView& matrix) override {
    auto loaded = std::make_unique<Matrix>(stream_);
    RETURN_IF_ERROR(loaded->Load(matrix));
    return loaded;
  }

 private:
  Stream& stream_;
};

}  // namespace

std::unique_ptr<Algebra> MakeAlgebra(Stream& stream) {
  return std::make_unique<CudaAlgebra>(stream);
}

}  // namespace ballast::kernels::cuda::svm
