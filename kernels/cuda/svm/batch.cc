#include "kernels/cuda/svm/batch.h"

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "kernels/cuda/svm/arrays.h"

namespace ballast::kernels::cuda::svm {
namespace {

int64_t SetPitch(int64_t largest_problem) {
  return RoundUp(std::min<int64_t>(largest_problem, kSetCapacity), kTile);
}

int64_t SetKernelBytes(Layout layout, int64_t pitch) {
  return pitch * pitch * (UsesFloats(layout) ? sizeof(float) : sizeof(double));
}

class Batch final : public DualBatch {
 public:
  Batch(Stream& stream, const DeviceRows& rows) : stream_(stream), rows_(rows), arrays_(stream) {}
  ~Batch() override {
    if (chosen_ != nullptr) cudaEventDestroy(chosen_);
  }

  absl::Status Start(const DualProblems& problems) {
    RETURN_IF_ERROR(stream_.Select());
    RETURN_IF_ERROR(Check(cudaEventCreateWithFlags(&chosen_, cudaEventDisableTiming)));
    const int count = problems.count();
    batch_.largest_problem = problems.largest();
    batch_.set_pitch = SetPitch(batch_.largest_problem);
    batch_.two_sided = problems.two_sided();
    const int64_t variables = problems.variables.size();
    ASSIGN_OR_RETURN(batch_.variables, arrays_.Copy(problems.variables));
    ASSIGN_OR_RETURN(batch_.rows, arrays_.Allocate<int32_t>(variables));
    ASSIGN_OR_RETURN(batch_.coefficients, arrays_.Allocate<double>(variables));
    ASSIGN_OR_RETURN(batch_.gradients, arrays_.Allocate<double>(variables));
    ASSIGN_OR_RETURN(batch_.eligible, arrays_.Allocate<uint8_t>(variables));
    ASSIGN_OR_RETURN(batch_.problems, arrays_.Allocate<DeviceProblem>(count));
    ASSIGN_OR_RETURN(batch_.updates, arrays_.Allocate<SumTask>(count));
    ASSIGN_OR_RETURN(
        batch_.set_kernels,
        arrays_.Allocate<char>(count * SetKernelBytes(rows_.layout, batch_.set_pitch)));
    ASSIGN_OR_RETURN(active_on_device_, arrays_.Allocate<int32_t>(count));
    batch_.active = active_on_device_;
    ASSIGN_OR_RETURN(const DualProblem* specs, arrays_.Copy(problems.list));
    const int64_t given = problems.coefficients.size();
    RETURN_IF_ERROR(stream_.Upload(problems.coefficients.data(), given, batch_.coefficients));
    RETURN_IF_ERROR(stream_.Upload(problems.gradients.data(), given, batch_.gradients));
    StartProblems(stream_.get(), batch_, specs, count, /*from_zero=*/given == 0);
    return absl::OkStatus();
  }

  // Waits only for the choice of the sets, so the next round is queued before this one ends.
  absl::Status Round(std::span<const int32_t> problems, double tolerance,
                     std::span<DualState> found, const Progress& /*stop*/) override {
    RETURN_IF_ERROR(stream_.Select());
    if (!std::ranges::equal(problems, active_)) {
      active_.assign(problems.begin(), problems.end());
      RETURN_IF_ERROR(stream_.Upload(active_.data(), active_.size(), active_on_device_));
      batch_.active_count = active_.size();
    }
    auto* mailbox = static_cast<DualState*>(stream_.mailbox());
    ChooseSets(stream_.get(), batch_, tolerance, mailbox);
    RETURN_IF_ERROR(Check(cudaEventRecord(chosen_, stream_.get())));
    ComputeSetKernels(stream_.get(), rows_, batch_);
    SolveSets(stream_.get(), rows_, batch_);
    AddSums(stream_.get(), rows_,
            {.all = batch_.updates,
             .which = batch_.active,
             .count = batch_.active_count,
             .most_targets = batch_.largest_problem,
             .any_order = true});
    RETURN_IF_ERROR(Check(cudaEventSynchronize(chosen_)));
    std::copy_n(mailbox, found.size(), found.begin());
    return Check(cudaGetLastError());
  }

  absl::Status Read(std::span<double> coefficients, std::span<double> gradients) override {
    RETURN_IF_ERROR(stream_.Select());
    RETURN_IF_ERROR(
        stream_.Download(batch_.coefficients, coefficients.size(), coefficients.data()));
    return stream_.Download(batch_.gradients, gradients.size(), gradients.data());
  }

 private:
  Stream& stream_;
  const DeviceRows rows_;
  Arrays arrays_;
  DeviceBatch batch_ = {};
  std::vector<int32_t> active_;
  int32_t* active_on_device_ = nullptr;
  cudaEvent_t chosen_ = nullptr;
};

}  // namespace

SvmFootprint BatchFootprint(Layout layout, int64_t largest_problem) {
  constexpr int64_t kPerProblem =
      sizeof(DeviceProblem) + sizeof(SumTask) + sizeof(DualProblem) + sizeof(int32_t);
  return {.per_problem = kPerProblem + SetKernelBytes(layout, SetPitch(largest_problem)),
          .per_variable = sizeof(DualVariable) + sizeof(int32_t) + 2 * sizeof(double) + 1};
}

absl::StatusOr<std::unique_ptr<DualBatch>> StartBatch(Stream& stream, const DeviceRows& rows,
                                                      const DualProblems& problems) {
  auto batch = std::make_unique<Batch>(stream, rows);
  RETURN_IF_ERROR(batch->Start(problems));
  return batch;
}

}  // namespace ballast::kernels::cuda::svm
