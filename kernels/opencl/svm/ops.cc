#include "kernels/opencl/svm/ops.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "kernels/opencl/svm/batch.h"
#include "kernels/opencl/svm/program.h"

namespace ballast::kernels::opencl {
namespace svm {
namespace {

// Dense rows are converted and sent in pieces of about this many values.
constexpr int64_t kValuesPerPiece = 4 * kMiB;
constexpr int64_t kValuesPerTask = 64 * kKiB;

Layout LayoutFor(const SvmRows& rows, Precision precision) {
  if (rows.must_stay_sparse()) return Layout::kSparse;
  return precision == Precision::kFloat32 ? Layout::kFloats : Layout::kDoubles;
}

int64_t DensePitch(const SvmRows& rows) {
  return RoundUp(std::max<int64_t>(rows.columns(), 1), kChunk);
}

class Resident final : public ResidentRows {
 public:
  explicit Resident(Queue& queue) : queue_(queue) {}

  absl::Status Load(const SvmRows& rows, Layout layout) {
    count_ = rows.rows();
    rows_.layout = layout;
    if (layout == Layout::kFloats) return LoadDense<float>(rows);
    if (layout == Layout::kDoubles) return LoadDense<double>(rows);
    const CompressedRows csr = rows.Compress(queue_.pool());
    ASSIGN_OR_RETURN(rows_.starts, queue_.Copy(csr.starts.data(), csr.starts.size()));
    ASSIGN_OR_RETURN(rows_.columns, queue_.Copy(csr.columns.data(), csr.columns.size()));
    ASSIGN_OR_RETURN(rows_.values, queue_.Copy(csr.values.data(), csr.values.size()));
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<DualBatch>> Start(const DualProblems& problems) override {
    return StartBatch(queue_, rows_, problems);
  }

  absl::Status Evaluate(const Expansion& expansion, std::span<double> sums) override {
    const int32_t vectors = expansion.vectors();
    const int32_t targets = count_ - vectors;
    std::vector<int32_t> counting(count_);
    std::iota(counting.begin(), counting.end(), 0);
    ASSIGN_OR_RETURN(const Kernel evaluate, MakeKernel(queue_, rows_.layout, "evaluate"));
    ASSIGN_OR_RETURN(const DeviceBuffer numbers, queue_.Copy(counting.data(), count_));
    ASSIGN_OR_RETURN(const DeviceBuffer weights, CopyAsReals(expansion.weights));
    ASSIGN_OR_RETURN(const DeviceBuffer results, queue_.Allocate<double>(sums.size()));
    for (int64_t group = 0; group < expansion.groups(); ++group) {
      const int32_t first = expansion.group_starts[group];
      const int32_t terms = expansion.group_starts[group + 1] - first;
      RETURN_IF_ERROR(rows_.Launch(queue_, evaluate, CeilDiv(targets, kTile), expansion.outputs,
                                   expansion.kernel, numbers, vectors, targets, first, terms,
                                   weights, results, group * expansion.outputs * targets));
    }
    return queue_.Download(results, sums.size(), sums.data());
  }

 private:
  template <typename T>
  absl::Status LoadDense(const SvmRows& rows) {
    const int64_t pitch = rows_.pitch = DensePitch(rows);
    ASSIGN_OR_RETURN(rows_.values, queue_.Allocate<T>(count_ * pitch));
    const int64_t rows_per_piece = std::min(count_, CeilDiv(kValuesPerPiece, pitch));
    Buffer<T> piece(rows_per_piece * pitch);
    for (int64_t first = 0; first < count_; first += rows_per_piece) {
      const int64_t count = std::min(rows_per_piece, count_ - first);
      queue_.pool().ForRanges(
          count, CeilDiv(kValuesPerTask, pitch), [&](int64_t begin, int64_t end) {
            rows.Expand(first + begin, first + end, pitch, &piece[begin * pitch]);
          });
      RETURN_IF_ERROR(queue_.Upload(piece.data(), count * pitch, rows_.values, first * pitch));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<DeviceBuffer> CopyAsReals(std::span<const double> values) {
    if (rows_.layout != Layout::kFloats) return queue_.Copy(values.data(), values.size());
    return queue_.Copy(std::vector<float>(values.begin(), values.end()).data(), values.size());
  }

  Queue& queue_;
  DeviceRows rows_;
  int64_t count_ = 0;
};

class Ops final : public SvmOps {
 public:
  explicit Ops(Queue& queue) : queue_(queue) {}

  SvmFootprint Footprint(const SvmRows& rows, Precision precision,
                         int64_t largest_problem) const override {
    const Layout layout = LayoutFor(rows, precision);
    SvmFootprint footprint = BatchFootprint(queue_, layout, largest_problem);
    footprint.rows = layout == Layout::kSparse ? rows.CompressedBytes()
                                               : rows.rows() * DensePitch(rows) * RealBytes(layout);
    if (largest_problem == 0) footprint.rows += rows.rows() * int64_t{sizeof(int32_t)};
    return footprint;
  }

  absl::StatusOr<std::unique_ptr<ResidentRows>> Load(const SvmRows& rows,
                                                     Precision precision) override {
    if (queue_.device().Info<cl_device_fp_config>(CL_DEVICE_DOUBLE_FP_CONFIG) == 0) {
      return absl::FailedPreconditionError(
          absl::StrCat("support vector machines need float64, which ",
                       queue_.device().Text(CL_DEVICE_NAME), " lacks: choose another device"));
    }
    auto resident = std::make_unique<Resident>(queue_);
    RETURN_IF_ERROR(resident->Load(rows, LayoutFor(rows, precision)));
    return resident;
  }

 private:
  Queue& queue_;
};

}  // namespace
}  // namespace svm

std::unique_ptr<SvmOps> MakeSvmOps(Queue& queue) { return std::make_unique<svm::Ops>(queue); }

}  // namespace ballast::kernels::opencl
