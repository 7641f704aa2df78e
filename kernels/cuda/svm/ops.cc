#include "kernels/cuda/svm/ops.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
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

// Halves are taken as split until the device has seen them.
Layout LayoutFor(const SvmRows& rows, Precision precision) {
  if (rows.must_stay_sparse()) return Layout::kSparse;
  if (precision == Precision::kFloat64 || rows.kind() == KernelKind::kPrecomputed) {
    return Layout::kDoubles;
  }
  return rows.columns() <= kChunk ? Layout::kNarrowHalves : Layout::kSplitHalves;
}

int64_t HalfPitch(const SvmRows& rows) {
  return RoundUp(std::max<int64_t>(rows.columns(), 1), kChunk);
}

// Rounding to whole units lengthens a row by up to half of one in each column.
double UnitFor(const SvmRows& rows) {
  int exponent = 0;
  std::frexp(rows.radius() / (kLongestHighPart - std::sqrt(rows.columns()) / 2), &exponent);
  return std::ldexp(1.0, exponent);
}

int64_t RowBytes(const SvmRows& rows, Layout layout) {
  if (layout == Layout::kSparse) return rows.CompressedBytes();
  if (layout == Layout::kDoubles) return rows.rows() * rows.columns() * sizeof(double);
  return rows.rows() * (HalfPitch(rows) * sizeof(float) + sizeof(float2)) + sizeof(int32_t);
}

class Resident final : public ResidentRows {
 public:
  explicit Resident(Stream& stream) : stream_(stream), arrays_(stream) {}

  absl::Status Load(const SvmRows& rows, Layout layout) {
    RETURN_IF_ERROR(stream_.Select());
    count_ = rows.rows();
    rows_ = {.layout = layout, .columns = rows.columns()};
    if (layout == Layout::kSparse) return LoadSparse(rows);
    if (layout == Layout::kDoubles) return LoadDense<double>(rows, rows.columns());
    return LoadHalves(rows);
  }

  absl::StatusOr<std::unique_ptr<DualBatch>> Start(const DualProblems& problems) override {
    return StartBatch(stream_, rows_, problems);
  }

  absl::Status Evaluate(const Expansion& expansion, std::span<double> sums) override {
    RETURN_IF_ERROR(stream_.Select());
    return UsesFloats(rows_.layout) ? EvaluateIn<float>(expansion, sums)
                                    : EvaluateIn<double>(expansion, sums);
  }

 private:
  absl::Status LoadSparse(const SvmRows& rows) {
    const CompressedRows compressed = rows.Compress(stream_.pool());
    ASSIGN_OR_RETURN(rows_.starts, arrays_.Copy(compressed.starts));
    ASSIGN_OR_RETURN(rows_.value_columns, arrays_.Copy(compressed.columns));
    ASSIGN_OR_RETURN(rows_.values, arrays_.Copy(compressed.values));
    return absl::OkStatus();
  }

  template <typename T>
  absl::Status LoadDense(const SvmRows& rows, int64_t pitch) {
    rows_.pitch = pitch;
    ASSIGN_OR_RETURN(rows_.values, arrays_.Allocate<T>(count_ * pitch));
    const auto fill = [&](int64_t begin, int64_t end, void* items) {
      rows.Expand(begin, end, pitch, static_cast<T*>(items));
    };
    return stream_.UploadItems(count_, pitch * sizeof(T), fill, rows_.values);
  }

  absl::Status LoadHalves(const SvmRows& rows) {
    RETURN_IF_ERROR(LoadDense<float>(rows, HalfPitch(rows)));
    rows_.unit = UnitFor(rows);
    ASSIGN_OR_RETURN(rows_.half_norms, arrays_.Allocate<float2>(count_));
    int32_t inexact = 0;
    ASSIGN_OR_RETURN(const DeviceArray<int32_t> flag, stream_.Copy(&inexact, 1));
    SplitRows(stream_.get(), rows_, count_, rows.kind() == KernelKind::kRbf, flag.get());
    if (rows_.layout == Layout::kNarrowHalves) return absl::OkStatus();
    RETURN_IF_ERROR(stream_.Download(flag.get(), 1, &inexact));
    if (inexact == 0) rows_.layout = Layout::kWholeHalves;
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
        AddSums(stream_.get(), rows_, queued, /*which=*/nullptr, tasks.size(),
                std::ranges::max(tasks, {}, &SumTask::target_count).target_count);
        tasks.clear();
      }
    }
    return stream_.Download(results, sums.size(), sums.data());
  }

  Stream& stream_;
  Arrays arrays_;
  DeviceRows rows_ = {};
  int64_t count_ = 0;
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

 private:
  Stream& stream_;
};

}  // namespace
}  // namespace svm

std::unique_ptr<SvmOps> MakeSvmOps(Stream& stream) { return std::make_unique<svm::Ops>(stream); }

}  // namespace ballast::kernels::cuda
