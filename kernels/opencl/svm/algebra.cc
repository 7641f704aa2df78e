#include "kernels/opencl/svm/algebra.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "kernels/opencl/svm/program.h"
#include "kernels/svm/algebra/layout.h"

namespace ballast::kernels::opencl::svm {
namespace {

struct Numbers final : NumberArray {
  explicit Numbers(DeviceBuffer values) : values(std::move(values)) {}
  DeviceBuffer values;
};

const DeviceBuffer& ValuesOf(NumberArray& array) { return static_cast<Numbers&>(array).values; }

// Queues the kernels of algebra.cl, each of which is made once.
class Launcher {
 public:
  explicit Launcher(Queue& queue) : queue_(queue) {}

  Queue& queue() const { return queue_; }

  template <typename... Arguments>
  absl::Status Launch(Layout layout, const char* name, int64_t across, int64_t down,
                      const Arguments&... arguments) {
    Kernel& kernel = kernels_[{layout, name}];
    if (!kernel) {
      ASSIGN_OR_RETURN(kernel, MakeAlgebraKernel(queue_, layout, name));
    }
    return queue_.Launch(kernel, {.groups = {across, down}, .group_size = {kGroup, 1}},
                         arguments...);
  }

  // Does the same for a kernel whose first parameters are the rows.
  template <typename... Arguments>
  absl::Status Launch(const DeviceRows& rows, const char* name, int64_t across, int64_t down,
                      const Arguments&... arguments) {
    return Launch(rows.layout, name, across, down, rows.values, rows.pitch, rows.starts,
                  rows.columns, arguments...);
  }

  absl::StatusOr<DeviceBuffer> AllocateNumbers(int64_t count) {
    if (const int64_t bytes = count * sizeof(double); bytes > queue_.largest_buffer()) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "a matrix needs ", bytes, " bytes in one piece, and the OpenCL driver allows ",
          queue_.largest_buffer(), ": choose another device"));
    }
    return queue_.Allocate<double>(count);
  }

 private:
  Queue& queue_;
  std::map<std::pair<Layout, std::string_view>, Kernel> kernels_;
};

class Matrix final : public DataMatrix {
 public:
  explicit Matrix(Launcher& launcher) : launcher_(launcher), queue_(launcher.queue()) {}

  absl::Status Load(const MatrixView& matrix) {
    row_count_ = matrix.rows;
    width_ = matrix.columns;
    rows_.layout = matrix.sparse() ? Layout::kSparse : Layout::kWide;
    RETURN_IF_ERROR(LoadValues(matrix));
    if (matrix.sparse()) return LoadSparse(matrix);
    rows_.pitch = width_;
    return absl::OkStatus();
  }

  absl::Status Multiply(std::span<const int32_t> rows, std::span<const double> weights,
                        std::span<double> products) override {
    ASSIGN_OR_RETURN(const DeviceBuffer list, queue_.Copy(rows.data(), rows.size()));
    ASSIGN_OR_RETURN(const DeviceBuffer from, CopyWide(queue_, weights));
    ASSIGN_OR_RETURN(const DeviceBuffer to, queue_.Allocate<double>(rows.size()));
    RETURN_IF_ERROR(DotRows(rows_, list, rows.size(), from, to));
    return DownloadWide(queue_, to, products);
  }

  absl::Status MultiplyTransposed(std::span<const int32_t> rows,
                                  std::span<const double> coefficients,
                                  std::span<double> sum) override {
    const int64_t count = rows.size();
    const int64_t segment_rows = DenseSegmentRows(count);
    const int64_t each = CeilDiv(count, segment_rows);
    const bool sparse = rows_.layout == Layout::kSparse;
    ASSIGN_OR_RETURN(const DeviceBuffer list, queue_.Copy(rows.data(), count));
    ASSIGN_OR_RETURN(const DeviceBuffer from, CopyWide(queue_, coefficients));
    ASSIGN_OR_RETURN(const DeviceBuffer to, queue_.Allocate<double>(width_));
    ASSIGN_OR_RETURN(const DeviceBuffer segment_sums,
                     queue_.Allocate<double>(sparse ? segment_count_ : each * width_));
    if (sparse) {
      RETURN_IF_ERROR(launcher_.Launch(rows_.layout, "clear", CeilDiv(row_count_, kGroup), 1,
                                       by_row_, row_count_));
      int64_t begin = 0;
      for (const int64_t end : AscendingRunEnds(rows)) {
        RETURN_IF_ERROR(launcher_.Launch(rows_.layout, "scatter", CeilDiv(end - begin, kGroup), 1,
                                         list, begin, end, from, by_row_));
        begin = end;
      }
      RETURN_IF_ERROR(DotRows(segments_, {}, segment_count_, by_row_, segment_sums));
    } else {
      RETURN_IF_ERROR(launcher_.Launch(rows_, "sum_dense_segments", CeilDiv(width_, kLanes), each,
                                       width_, list, count, segment_rows, from, segment_sums));
    }
    RETURN_IF_ERROR(launcher_.Launch(rows_.layout, "add_up_segments", CeilDiv(width_, kGroup), 1,
                                     segment_sums, first_segments_, each, width_, to));
    return DownloadWide(queue_, to, sum);
  }

  absl::Status KernelValues(const KernelFunction& kernel, int64_t first_right,
                            std::span<const double> scales, const MatrixBlock& result) override {
    ASSIGN_OR_RETURN(const DeviceBuffer copy, CopyWide(queue_, scales));
    RETURN_IF_ERROR(launcher_.Launch(rows_, "fill_kernel_values", CeilDiv(result.columns, kSide),
                                     CeilDiv(result.rows, kSide), FormatOf(queue_).Encode(kernel),
                                     first_right, copy, ValuesOf(*result.array), result.start,
                                     result.pitch, result.rows, result.columns));
    return queue_.Wait();
  }

 private:
  absl::Status DotRows(const DeviceRows& rows, const DeviceBuffer& list, int64_t count,
                       const DeviceBuffer& weights, const DeviceBuffer& products) {
    constexpr int64_t kStart = 0;
    return launcher_.Launch(rows, "dot_rows", CeilDiv(count * kLanes, kGroup), 1, kStart, width_,
                            list, count, weights, kStart, FormatOf(queue_).Encode(1.0),
                            /*adds=*/0, products, kStart);
  }

  absl::Status LoadValues(const MatrixView& matrix) {
    const int64_t offset = matrix.sparse() ? matrix.row_starts[0] : 0;
    const int64_t count = matrix.stored_values();
    const WideFormat format = FormatOf(queue_);
    ASSIGN_OR_RETURN(rows_.values, launcher_.AllocateNumbers(count));
    const auto fill = [&](int64_t begin, int64_t end, void* items) {
      matrix.Visit([&](const auto* values) {
        std::transform(values + offset + begin, values + offset + end, static_cast<double*>(items),
                       [&](double value) { return format.Encode(value); });
      });
    };
    return queue_.UploadItems(count, sizeof(double), fill, rows_.values);
  }

  absl::Status LoadSparse(const MatrixView& matrix) {
    const auto copy = [&](const auto& from) { return queue_.Copy(from.data(), from.size()); };
    const int64_t first = matrix.row_starts[0];
    Buffer<int64_t> starts(matrix.row_starts, matrix.row_starts + matrix.rows + 1);
    for (int64_t& start : starts) start -= first;
    ASSIGN_OR_RETURN(rows_.starts, copy(starts));
    ASSIGN_OR_RETURN(rows_.columns, queue_.Copy(matrix.value_columns + first, starts.back()));

    const ColumnSegments segments = SplitIntoColumns(matrix, queue_.pool());
    segment_count_ = segments.first_segments.back();
    segments_.layout = Layout::kSparse;
    ASSIGN_OR_RETURN(first_segments_, copy(segments.first_segments));
    ASSIGN_OR_RETURN(segments_.starts, copy(segments.starts));
    ASSIGN_OR_RETURN(segments_.columns, copy(segments.rows));
    ASSIGN_OR_RETURN(segments_.values, CopyWide<double>(queue_, segments.values));
    ASSIGN_OR_RETURN(by_row_, queue_.Allocate<double>(row_count_));
    return absl::OkStatus();
  }

  Launcher& launcher_;
  Queue& queue_;
  int64_t row_count_ = 0;
  int64_t width_ = 0;
  DeviceRows rows_;
  // The rest is for sparse rows. Each segment of a column is a row of `segments_`.
  DeviceRows segments_;
  int64_t segment_count_ = 0;
  DeviceBuffer first_segments_;
  DeviceBuffer by_row_;
};

class OpenClAlgebra final : public Algebra {
 public:
  explicit OpenClAlgebra(Queue& queue) : queue_(queue), launcher_(queue) {}

  absl::StatusOr<std::unique_ptr<NumberArray>> Allocate(int64_t count) override {
    ASSIGN_OR_RETURN(DeviceBuffer values, launcher_.AllocateNumbers(count));
    return std::make_unique<Numbers>(std::move(values));
  }

  absl::Status Write(std::span<const double> from, NumberArray& to) override {
    return UploadWide(queue_, from, ValuesOf(to));
  }

  absl::Status Read(NumberArray& from, std::span<double> to) override {
    return DownloadWide(queue_, ValuesOf(from), to);
  }

  absl::Status Copy(const MatrixBlock& from, const MatrixBlock& to) override {
    return launcher_.Launch(Layout::kWide, "copy_block", from.rows, 1, ValuesOf(*from.array),
                            from.start, from.pitch, from.columns, ValuesOf(*to.array), to.start,
                            to.pitch);
  }

  absl::Status Multiply(const MatrixProduct& product, const Progress& /*stop*/) override {
    const auto& [left, right, result, plain_factor, adds, lower_only] = product;
    const double factor = FormatOf(queue_).Encode(plain_factor);
    if (left.rows == 1) {
      const DeviceBuffer none;
      return launcher_.Launch(Layout::kWide, "dot_rows", CeilDiv(right.rows * kLanes, kGroup), 1,
                              ValuesOf(*right.array), right.pitch, none, none, right.start,
                              right.columns, none, right.rows, ValuesOf(*left.array), left.start,
                              factor, int32_t{adds}, ValuesOf(*result.array), result.start);
    }
    RETURN_IF_ERROR(
        launcher_.Launch(Layout::kWide, "multiply_blocks", CeilDiv(result.columns, kTile),
                         CeilDiv(result.rows, kTile), ValuesOf(*left.array), left.start, left.pitch,
                         ValuesOf(*right.array), right.start, right.pitch, left.columns, factor,
                         int32_t{adds}, int32_t{lower_only}, ValuesOf(*result.array), result.start,
                         result.pitch, result.rows, result.columns));
    return queue_.Wait();
  }

  int64_t Footprint(const MatrixView& matrix, int64_t longest_list) const override {
    return DataMatrixBytes(matrix, sizeof(double), longest_list);
  }

  absl::StatusOr<std::unique_ptr<DataMatrix>> Load(const MatrixView& matrix) override {
    auto loaded = std::make_unique<Matrix>(launcher_);
    RETURN_IF_ERROR(loaded->Load(matrix));
    return loaded;
  }

 private:
  Queue& queue_;
  Launcher launcher_;
};

}  // namespace

std::unique_ptr<Algebra> MakeAlgebra(Queue& queue) {
  return std::make_unique<OpenClAlgebra>(queue);
}

}  // namespace ballast::kernels::opencl::svm
