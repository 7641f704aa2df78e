#include "kernels/cuda/svm/round_stream.h"

#include <algorithm>

#include "base/status_macros.h"
#include "kernels/cuda/gpu.h"

namespace ballast::kernels::cuda::svm {
namespace {

// The others' solvers are left at most one multiprocessor in this many.
constexpr int kProcessorsPerReserved = 4;

}  // namespace

RoundStream::RoundStream(const DeviceRows& rows, const DeviceBatch& batch, int32_t* active,
                         DualState* found)
    : rows_(rows), batch_(batch), active_on_device_(active), found_(found) {
  batch_.active = active;
}

absl::StatusOr<std::unique_ptr<RoundStream>> RoundStream::Create(const DeviceRows& rows,
                                                                 const DeviceBatch& batch,
                                                                 cudaEvent_t started,
                                                                 int32_t* active,
                                                                 DualState* found) {
  std::unique_ptr<RoundStream> made(new RoundStream(rows, batch, active, found));
  RETURN_IF_ERROR(Check(cudaDeviceGetStreamPriorityRange(nullptr, &made->highest_priority_)));
  RETURN_IF_ERROR(Check(cudaStreamCreateWithFlags(&made->stream_, cudaStreamNonBlocking)));
  RETURN_IF_ERROR(Check(cudaEventCreateWithFlags(&made->chosen_, cudaEventDisableTiming)));
  RETURN_IF_ERROR(Check(cudaStreamWaitEvent(made->stream_, started)));
  return made;
}

RoundStream::~RoundStream() {
  if (stream_ != nullptr) {
    cudaStreamSynchronize(stream_);
    cudaStreamDestroy(stream_);
  }
  if (chosen_ != nullptr) cudaEventDestroy(chosen_);
}

absl::Status RoundStream::Queue(std::span<const int32_t> problems, int others, double tolerance) {
  if (!std::ranges::equal(problems, active_)) {
    active_.assign(problems.begin(), problems.end());
    RETURN_IF_ERROR(Check(cudaMemcpyAsync(active_on_device_, active_.data(), problems.size_bytes(),
                                          cudaMemcpyHostToDevice, stream_)));
    batch_.active_count = active_.size();
  }
  // The short kernels go before other streams' updates. An update that keeps its blocks in place
  // must also leave them some room.
  const Launcher urgent = {.stream = stream_,
                           .processors = rows_.processors,
                           .is_alone = others == 0,
                           .priority = others == 0 ? 0 : highest_priority_};
  const int reserved = std::min(others, rows_.processors / kProcessorsPerReserved);
  const Launcher update = {
      .stream = stream_, .processors = rows_.processors - reserved, .is_alone = others == 0};
  ChooseSets(urgent, batch_, tolerance, found_);
  RETURN_IF_ERROR(Check(cudaEventRecord(chosen_, stream_)));
  ComputeSetKernels(urgent, rows_, batch_);
  SolveSets(urgent, rows_, batch_);
  AddSums(update, rows_,
          {.all = batch_.updates,
           .which = batch_.active,
           .count = batch_.active_count,
           .most_targets = batch_.largest_problem,
           .any_order = true});
  return Check(cudaGetLastError());
}

absl::StatusOr<std::span<const DualState>> RoundStream::AwaitStates() const {
  RETURN_IF_ERROR(Check(cudaEventSynchronize(chosen_)));
  return std::span<const DualState>(found_, active_.size());
}

absl::Status RoundStream::Wait() {
  if (active_.empty()) return absl::OkStatus();
  active_.clear();
  return Check(cudaStreamSynchronize(stream_));
}

}  // namespace ballast::kernels::cuda::svm
