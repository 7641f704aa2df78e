#include "kernels/cuda/svm/ops.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "kernels/cuda/svm/algebra.h"
#include "kernels/cuda/svm/arrays.h"
#include "kernels/cuda/svm/batch.h"
#include "kernels/cuda/svm/launch.h"

namespace ballast::kernels::cuda {
namespace svm {
namespace {

// Halves hold every whole number up to 2048.
constexpr double kLongestHighPart = 2047;
// Evaluate launches this many sums at once.
constexpr int64_t kTasksPerLaunch = 1024;

// Halves are taken as whole until the device has seen them.
Layout LayoutFor(const SvmRows& rows, Precision precision) {
  if (rows.must_stay_sparse()) return Layout::kSparse;
  if (precision == Precision::kFloat64 || rows.kind() == KernelKind::kPrecomputed) {
    return Layout::kDoubles;
  }
  return rows.columns() <= kChunk ? Layout::kNarrowHalves : Layout::kWholeHalves;
}

int64_t HalfPitch(const SvmRows& rows) {
  return RoundUp(std::max<int64_t>(rows.columns(), 1), kChunk);
}

// Rounding to whole units lengthens a row by up to half of one in each column.
double UnitFor(const SvmRows& rows) {
  int exponent = 0;
  std::frexp(rows.radius_with_room() / (kLongestHighPart - std::sqrt(rows.columns()) / 2),
             &exponent);
  return std::ldexp(1.0, exponent);
}

int64_t RowBytes(const SvmRows& rows, Layout layout) {
  const int64_t count = rows.rows_with_room();
  if (layout == Layout::kSparse) return rows.CompressedBytes() + count * sizeof(double);
  if (layout == Layout::kDoubles) return count * rows.columns() * sizeof(double);
  return count * (HalfPitch(rows) * sizeof(float) + sizeof(float2)) + sizeof(int32_t);
}

class Resident final : public ResidentRows {
 public:
  explicit Resident(Stream& stream) : stream_(stream), arrays_(stream) {}

  absl::Status Load(const SvmRows& rows, Layout layout) {
    RETURN_IF_ERROR(stream_.Select());
    rows_ = {.layout = layout,
             .processors = stream_.properties().multiProcessorCount,
             .shared_bytes = static_cast<int32_t>(stream_.properties().sharedMemPerBlockOptin),
             .columns = rows.columns()};
    RETURN_IF_ERROR(Allocate(rows));
    RETURN_IF_ERROR(Append(rows));
    own_rows_ = rows.rows();
    own_nonzeros_ = rows.nonzeros();
    own_layout_ = rows_.layout;
    return absl::OkStatus();
  }

  absl::Status LoadQueries(const SvmRows& queries) override {
    RETURN_IF_ERROR(stream_.Select());
    rows_.layout = own_layout_;
    return Append(queries);
  }

  absl::StatusOr<std::unique_ptr<DualBatch>> Start(const DualProblems& problems) override {
    return StartBatch(stream_, rows_, problems);
  }

  absl::Status Evaluate(const Expansion& expansion, std::span<double> sums,
                        const Progress& /*stop*/) override {
    RETURN_IF_ERROR(stream_.Select());
    return UsesFloats(rows_.layout) ? EvaluateIn<float>(expansion, sums)
                                    : EvaluateIn<double>(expansion, sums);
  }

 private:
  absl::Status Allocate(const SvmRows& rows) {
    const int64_t count = rows.rows_with_room();
    if (rows_.layout == Layout::kSparse) {
      ASSIGN_OR_RETURN(rows_.starts, arrays_.Allocate<int64_t>(count + 1));
      ASSIGN_OR_RETURN(rows_.norms, arrays_.Allocate<double>(count));
      ASSIGN_OR_RETURN(rows_.value_columns, arrays_.Allocate<int32_t>(rows.nonzeros_with_room()));
      ASSIGN_OR_RETURN(rows_.values, arrays_.Allocate<double>(rows.nonzeros_with_room()));
    } else if (rows_.layout == Layout::kDoubles) {
      rows_.pitch = rows.columns();
      ASSIGN_OR_RETURN(rows_.values, arrays_.Allocate<double>(count * rows_.pitch));
    } else {
      rows_.pitch = HalfPitch(rows);
      rows_.unit = UnitFor(rows);
      rows_.distances = rows.kind() == KernelKind::kRbf;
      ASSIGN_OR_RETURN(rows_.values, arrays_.Allocate<float>(count * rows_.pitch));
      ASSIGN_OR_RETURN(rows_.half_norms, arrays_.Allocate<float2>(count));
    }
    return absl::OkStatus();
  }

  // Writes rows after the own ones.
  absl::Status Append(const SvmRows& rows) {
    if (rows_.layout == Layout::kSparse) return AppendSparse(rows);
    return rows_.layout == Layout::kDoubles ? AppendDense<double>(rows) : AppendHalves(rows);
  }

  absl::Status AppendSparse(const SvmRows& rows) {
    const CompressedRows csr = rows.Compress(stream_.pool(), own_nonzeros_);
    RETURN_IF_ERROR(stream_.Upload(csr.starts.data(), csr.starts.size(), rows_.starts + own_rows_));
    RETURN_IF_ERROR(stream_.Upload(csr.columns.data(), csr.columns.size(),
                                   rows_.value_columns + own_nonzeros_));
    RETURN_IF_ERROR(stream_.Upload(csr.values.data(), csr.values.size(),
                                   static_cast<double*>(rows_.values) + own_nonzeros_));
    FindSparseNorms(stream_.get(), rows_, own_rows_, rows.rows());
    return absl::OkStatus();
  }

  template <typename T>
  absl::Status AppendDense(const SvmRows& rows) {
    const auto fill = [&](int64_t begin, int64_t end, void* items) {
      rows.Expand(begin, end, rows_.pitch, static_cast<T*>(items));
    };
    return stream_.UploadItems(rows.rows(), rows_.pitch * sizeof(T), fill,
                               static_cast<T*>(rows_.values) + own_rows_ * rows_.pitch);
  }

  // Whole rows give the same bits in either wide layout, since their low parts add zeros.
  absl::Status AppendHalves(const SvmRows& rows) {
    RETURN_IF_ERROR(AppendDense<float>(rows));
    int32_t inexact = 0;
    ASSIGN_OR_RETURN(const DeviceArray<int32_t> flag, stream_.Copy(&inexact, 1));
    SplitRows(stream_.get(), rows_, own_rows_, rows.rows(), flag.get());
    if (rows_.layout != Layout::kWholeHalves) return absl::OkStatus();
    RETURN_IF_ERROR(stream_.Download(flag.get(), 1, &inexact));
    if (inexact != 0) rows_.layout = Layout::kSplitHalves;
    return absl::OkStatus();
  }

  template <typename Real>
  absl::Status EvaluateIn(const Expansion& expansion, std::span<double> sums) {
    Arrays arrays(stream_);
    ASSIGN_OR_RETURN(const int32_t* terms, arrays.Copy(expansion.terms));
    ASSIGN_OR_RETURN(const int32_t* targets, arrays.Copy(expansion.targets));
    ASSIGN_OR_RETURN(const Real* weights,
                     arrays.Copy(Buffer<Real>(expansion.weights.begin(), expansion.weights.end())));
    ASSIGN_OR_RETURN(double* results, arrays.Allocate<double>(sums.size()));
    RETURN_IF_ERROR(Check(cudaMemsetAsync(results, 0, sums.size_bytes(), stream_.get())));
    ASSIGN_OR_RETURN(SumTask * queued, arrays.Allocate<SumTask>(kTasksPerLaunch));

    std::vector<SumTask> tasks;
    double* next = results;
    for (const Expansion::Group& group : expansion.groups) {
      for (int64_t output = 0; output < expansion.outputs && group.targets.size > 0; ++output) {
        tasks.push_back({.kernel = group.kernel,
                         .targets = targets + group.targets.start,
                         .sums = std::exchange(next, next + group.targets.size),
                         .terms = terms + group.terms.start,
                         .weights = weights + output * expansion.terms.size() + group.terms.start,
                         .target_count = group.targets.size,
                         .term_count = group.terms.size});
        if (tasks.size() < kTasksPerLaunch && next < results + sums.size()) continue;
        RETURN_IF_ERROR(stream_.Upload(tasks.data(), tasks.size(), queued));
        AddSums({stream_.get(), rows_.processors}, rows_,
                {.all = queued,
                 .count = static_cast<int32_t>(tasks.size()),
                 .most_targets = std::ranges::max(tasks, {}, &SumTask::target_count).target_count});
        tasks.clear();
      }
    }
    return stream_.Download(results, sums.size(), sums.data());
  }

  Stream& stream_;
  Arrays arrays_;
  DeviceRows rows_ = {};
  int64_t own_rows_ = 0;  // These three leave out the queries.
  int64_t own_nonzeros_ = 0;
  Layout own_layout_ = {};
};

class Ops final : public SvmOps {
 public:
  explicit Ops(Stream& stream) : stream_(stream) {}

  SvmFootprint Footprint(const SvmRows& rows, Precision precision,
                         int64_t largest_problem) const override {
    const Layout layout = LayoutFor(rows, precision);
    SvmFootprint footprint = BatchFootprint(layout, largest_problem);
    footprint.rows = RowBytes(rows, layout) + kTasksPerLaunch * sizeof(SumTask);
    return footprint;
  }

  absl::StatusOr<std::unique_ptr<ResidentRows>> Load(const SvmRows& rows,
                                                     Precision precision) override {
    auto resident = std::make_unique<Resident>(stream_);
    RETURN_IF_ERROR(resident->Load(rows, LayoutFor(rows, precision)));
    return resident;
  }

  Algebra& algebra() override { return *algebra_; }

 private:
  Stream& stream_;
  const std::unique_ptr<Algebra> algebra_ = MakeAlgebra(stream_);
};

}  // namespace
}  // namespace svm

std::unique_ptr<SvmOps> MakeSvmOps(Stream& stream) { return std::make_unique<svm::Ops>(stream); }

}  // namespace ballast::kernels::cuda
