#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <source_location>
#include <utility>

#include "absl/status/statusor.h"

#include "base/status_macros.h"
#include "base/thread_pool.h"
#include "kernels/cuda/gpu.h"
#include "kernels/memory_account.h"

namespace ballast::kernels::cuda {

class Stream;

struct ReleaseArray {
  void operator()(void* memory) const;
  Stream* stream = nullptr;
  int64_t bytes = 0;
};

// Uninitialised device memory, charged to a stream's budget. It is freed in stream order, so it may
// be dropped while kernels that use it are still queued.
template <typename T>
using DeviceArray = std::unique_ptr<T, ReleaseArray>;

// One context's queue of work on a GPU, with its accounted memory. Not thread-safe. An operation
// calls Select() first, since it may be on a new thread.
class Stream {
 public:
  static absl::StatusOr<std::unique_ptr<Stream>> Create(Gpu& gpu, int64_t budget, ThreadPool& pool);
  ~Stream();

  // A second queue, for another thread, that draws on the same budget.
  absl::StatusOr<std::unique_ptr<Stream>> Fork() const;

  cudaStream_t get() const { return stream_; }
  const cudaDeviceProp& properties() const { return gpu_.properties(); }
  ThreadPool& pool() const { return pool_; }
  int64_t budget() const { return account_->budget(); }
  int64_t available() const { return account_->available(); }

  absl::Status Select() const { return gpu_.Select(); }

  // Waits for the queued work. Returns the first error of any launch since the last call.
  absl::Status Wait(std::source_location where = std::source_location::current()) const;

  // ResourceExhausted beyond the budget.
  template <typename T>
  absl::StatusOr<DeviceArray<T>> Allocate(int64_t count) {
    const int64_t bytes = count * sizeof(T);
    ASSIGN_OR_RETURN(void* memory, AllocateBytes(bytes));
    return DeviceArray<T>(static_cast<T*>(memory), ReleaseArray{this, bytes});
  }

  // Queues a copy to the device. `from` may be reused on return.
  template <typename T>
  absl::Status Upload(const T* from, int64_t count, T* to) {
    return UploadBytes(from, count * sizeof(T), to);
  }

  // Allocate and Upload.
  template <typename T>
  absl::StatusOr<DeviceArray<T>> Copy(const T* from, int64_t count) {
    ASSIGN_OR_RETURN(DeviceArray<T> array, Allocate<T>(count));
    RETURN_IF_ERROR(Upload(from, count, array.get()));
    return array;
  }

  // Copies to the host, after the queued work, and waits.
  template <typename T>
  absl::Status Download(const T* from, int64_t count, T* to) {
    return DownloadBytes(from, count * sizeof(T), to);
  }

  // Called on the pool's threads, for the items from `begin` to `end`, which lie at `items`.
  using Fill = std::function<void(int64_t begin, int64_t end, void* items)>;
  using Drain = std::function<void(int64_t begin, int64_t end, const void* items)>;

  // Transfers that convert or reorder on the way, through pinned memory: the host works on one
  // piece while the bus carries another. An item is at most kLargestItem bytes.
  absl::Status UploadItems(int64_t count, int64_t item_bytes, const Fill& fill, void* to);
  absl::Status DownloadItems(const void* from, int64_t count, int64_t item_bytes,
                             const Drain& drain);

  // kLargestItem bytes of host memory that a kernel can write to. The next transfer reuses them.
  void* mailbox() const { return Piece(0); }

  static constexpr int kPieces = 2;
  static constexpr int64_t kLargestItem = Gpu::kPinnedBytes / kPieces;

 private:
  friend ReleaseArray;

  Stream(Gpu& gpu, int64_t budget, ThreadPool& pool)
      : gpu_(gpu), pool_(pool), account_(std::make_shared<MemoryAccount>(budget)) {}

  absl::StatusOr<void*> AllocateBytes(int64_t bytes);
  absl::Status UploadBytes(const void* from, int64_t bytes, void* to);
  absl::Status DownloadBytes(const void* from, int64_t bytes, void* to);
  char* Piece(int piece) const { return pinned_.get() + piece * kLargestItem; }

  Gpu& gpu_;
  ThreadPool& pool_;
  std::shared_ptr<MemoryAccount> account_;
  cudaStream_t stream_ = nullptr;
  Gpu::Pinned pinned_;
  std::array<cudaEvent_t, kPieces> piece_copied_ = {};
  int next_piece_ = 0;
};

}  // namespace ballast::kernels::cuda
