// Takes some problems of a batch through their rounds, on one CUDA stream.
//
// Solving a working set keeps one multiprocessor busy, while an update can use them all. A batch
// is therefore dealt among several streams, so that some problems are solved while others update.

#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

#include "kernels/cuda/svm/launch.h"

namespace ballast::kernels::cuda::svm {

// Not thread-safe. The caller selects the GPU.
class RoundStream {
 public:
  // Its work follows the `started` event. `active` is device memory and `found` is host memory that
  // a kernel can write to, each with room for all of this stream's problems. They, and the arrays
  // of `rows` and `batch`, must outlive this.
  static absl::StatusOr<std::unique_ptr<RoundStream>> Create(const DeviceRows& rows,
                                                             const DeviceBatch& batch,
                                                             cudaEvent_t started, int32_t* active,
                                                             DualState* found);
  // Waits for the queued work.
  ~RoundStream();

  RoundStream(const RoundStream&) = delete;
  RoundStream& operator=(const RoundStream&) = delete;

  // Queues a round of at least one problem, while other streams work on so many `others`.
  absl::Status Queue(std::span<const int32_t> problems, int others, double tolerance);

  // Returns the states from before the round that was queued last. It waits only for the choice of
  // the sets, so the next round can be queued before this one ends.
  absl::StatusOr<std::span<const DualState>> AwaitStates() const;

  // Waits for all the queued work.
  absl::Status Wait();

 private:
  RoundStream(const DeviceRows& rows, const DeviceBatch& batch, int32_t* active, DualState* found);

  const DeviceRows rows_;
  DeviceBatch batch_;
  int32_t* const active_on_device_;
  DualState* const found_;
  std::vector<int32_t> active_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t chosen_ = nullptr;
  int highest_priority_ = 0;
};

}  // namespace ballast::kernels::cuda::svm
