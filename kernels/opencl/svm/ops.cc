#include "kernels/opencl/svm/ops.h"

#include <algorithm>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "kernels/opencl/svm/algebra.h"
#include "kernels/opencl/svm/batch.h"
#include "kernels/opencl/svm/program.h"

namespace ballast::kernels::opencl {
namespace svm {
namespace {

Layout LayoutFor(const SvmRows& rows, Precision precision) {
  if (rows.must_stay_sparse()) return Layout::kSparse;
  return precision == Precision::kFloat32 ? Layout::kFloats : Layout::kWide;
}

int64_t DensePitch(const SvmRows& rows) {
  return RoundUp(std::max<int64_t>(rows.columns(), 1), kPack);
}

int64_t ValueBytes(const SvmRows& rows, Layout layout) {
  const int64_t count = layout == Layout::kSparse ? rows.nonzeros_with_room()
                                                  : rows.rows_with_room() * DensePitch(rows);
  return count * RealBytes(layout);
}

class Resident final : public ResidentRows {
 public:
  explicit Resident(Queue& queue) : queue_(queue) {}

  absl::Status Load(const SvmRows& rows, Layout layout) {
    rows_.layout = layout;
    ASSIGN_OR_RETURN(rows_.values, queue_.Allocate<char>(ValueBytes(rows, layout)));
    if (layout == Layout::kSparse) {
      ASSIGN_OR_RETURN(rows_.starts, queue_.Allocate<int64_t>(rows.rows_with_room() + 1));
      ASSIGN_OR_RETURN(rows_.columns, queue_.Allocate<int32_t>(rows.nonzeros_with_room()));
    } else {
      rows_.pitch = DensePitch(rows);
    }
    RETURN_IF_ERROR(Append(rows));
    own_rows_ = rows.rows();
    own_nonzeros_ = rows.nonzeros();
    return absl::OkStatus();
  }

  absl::Status LoadQueries(const SvmRows& queries) override { return Append(queries); }

  absl::StatusOr<std::unique_ptr<DualBatch>> Start(const DualProblems& problems) override {
    return StartBatch(queue_, rows_, problems);
  }

  absl::Status Evaluate(const Expansion& expansion, std::span<double> sums,
                        const Progress& /*stop*/) override {
    const int64_t all_terms = expansion.terms.size();
    ASSIGN_OR_RETURN(const Kernel evaluate, MakeKernel(queue_, rows_.layout, "evaluate"));
    ASSIGN_OR_RETURN(const DeviceBuffer terms, queue_.Copy(expansion.terms.data(), all_terms));
    ASSIGN_OR_RETURN(const DeviceBuffer targets,
                     queue_.Copy(expansion.targets.data(), expansion.targets.size()));
    ASSIGN_OR_RETURN(const DeviceBuffer weights, CopyAsReals(expansion.weights));
    ASSIGN_OR_RETURN(const DeviceBuffer results, queue_.Allocate<double>(sums.size()));
    int64_t first_sum = 0;
    for (const Expansion::Group& group : expansion.groups) {
      RETURN_IF_ERROR(rows_.Launch(queue_, evaluate, CeilDiv(group.targets.size, kTile),
                                   expansion.outputs, FormatOf(queue_).Encode(group.kernel), terms,
                                   all_terms, group.terms.start, group.terms.size, targets,
                                   group.targets.start, group.targets.size, weights, results,
                                   first_sum));
      first_sum += int64_t{expansion.outputs} * group.targets.size;
    }
    return DownloadWide(queue_, results, sums);
  }

 private:
  void Expand(const SvmRows& rows, int64_t begin, int64_t end, float* to) const {
    rows.Expand(begin, end, rows_.pitch, to);
  }

  void Expand(const SvmRows& rows, int64_t begin, int64_t end, double* to) const {
    const WideFormat format = FormatOf(queue_);
    rows.Expand(begin, end, rows_.pitch, to, /*centred=*/format.pairs());
    for (double& value : std::span(to, (end - begin) * rows_.pitch)) value = format.Encode(value);
  }

  // Writes rows after the own ones.
  absl::Status Append(const SvmRows& rows) {
    if (rows_.layout == Layout::kFloats) return AppendDense<float>(rows);
    if (rows_.layout == Layout::kWide) return AppendDense<double>(rows);
    const CompressedRows csr = rows.Compress(queue_.pool(), own_nonzeros_);
    RETURN_IF_ERROR(queue_.Upload(csr.starts.data(), csr.starts.size(), rows_.starts, own_rows_));
    RETURN_IF_ERROR(
        queue_.Upload(csr.columns.data(), csr.columns.size(), rows_.columns, own_nonzeros_));
    return UploadWide<double>(queue_, csr.values, rows_.values, own_nonzeros_);
  }

  template <typename T>
  absl::Status AppendDense(const SvmRows& rows) {
    const auto fill = [&](int64_t begin, int64_t end, void* items) {
      Expand(rows, begin, end, static_cast<T*>(items));
    };
    return queue_.UploadItems(rows.rows(), rows_.pitch * sizeof(T), fill, rows_.values, own_rows_);
  }

  absl::StatusOr<DeviceBuffer> CopyAsReals(std::span<const double> values) {
    if (rows_.layout != Layout::kFloats) return CopyWide(queue_, values);
    return queue_.Copy(std::vector<float>(values.begin(), values.end()).data(), values.size());
  }

  Queue& queue_;
  DeviceRows rows_;
  int64_t own_rows_ = 0;  // These two leave out the queries.
  int64_t own_nonzeros_ = 0;
};

class Ops final : public SvmOps {
 public:
  explicit Ops(Queue& queue) : queue_(queue) {}

  SvmFootprint Footprint(const SvmRows& rows, Precision precision,
                         int64_t largest_problem) const override {
    const Layout layout = LayoutFor(rows, precision);
    SvmFootprint footprint = BatchFootprint(queue_, layout, largest_problem);
    footprint.rows = layout == Layout::kSparse ? rows.CompressedBytes() : ValueBytes(rows, layout);
    return footprint;
  }

  absl::StatusOr<std::unique_ptr<ResidentRows>> Load(const SvmRows& rows,
                                                     Precision precision) override {
    const Layout layout = LayoutFor(rows, precision);
    if (const int64_t bytes = ValueBytes(rows, layout); bytes > queue_.largest_buffer()) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the rows need ", bytes, " bytes in one piece, and the OpenCL driver allows ",
          queue_.largest_buffer(), ": choose another device"));
    }
    auto resident = std::make_unique<Resident>(queue_);
    RETURN_IF_ERROR(resident->Load(rows, layout));
    return resident;
  }

  Algebra& algebra() override { return *algebra_; }

 private:
  Queue& queue_;
  const std::unique_ptr<Algebra> algebra_ = MakeAlgebra(queue_);
};

}  // namespace
}  // namespace svm

std::unique_ptr<SvmOps> MakeSvmOps(Queue& queue) { return std::make_unique<svm::Ops>(queue); }

}  // namespace ballast::kernels::opencl
