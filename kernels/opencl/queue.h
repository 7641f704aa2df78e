#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/status/statusor.h"

#include "base/status_macros.h"
#include "base/thread_pool.h"
#include "kernels/memory_account.h"
#include "kernels/opencl/accelerator.h"

namespace ballast::kernels::opencl {

struct ReleaseBuffer {
  void operator()(cl_mem buffer) const;
  std::shared_ptr<MemoryAccount> account;
  int64_t bytes = 0;
};

// Uninitialised device memory, charged to a queue's budget. It may be dropped while kernels that
// use it are still queued.
using DeviceBuffer = std::unique_ptr<std::remove_pointer_t<cl_mem>, ReleaseBuffer>;

using Kernel = Owned<cl_kernel>;

// The work-items of a launch: `groups` work-groups of `group_size`, along two dimensions.
struct Grid {
  std::array<int64_t, 2> groups = {1, 1};
  std::array<int64_t, 2> group_size = {1, 1};
};

// One context's in-order queue of work on a device, with its accounted memory. Not thread-safe.
class Queue {
 public:
  static absl::StatusOr<std::unique_ptr<Queue>> Create(Accelerator& device, int64_t budget,
                                                       ThreadPool& pool);
  ~Queue();

  // A second queue, for another thread, that draws on the same budget.
  absl::StatusOr<std::unique_ptr<Queue>> Fork() const;

  const Accelerator& device() const { return device_; }
  ThreadPool& pool() const { return pool_; }
  int64_t budget() const { return account_->budget(); }
  int64_t available() const { return account_->available(); }
  int64_t largest_buffer() const { return device_.Info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE); }

  // See Accelerator::Program.
  absl::StatusOr<Kernel> MakeKernel(std::string_view source, const std::string& options,
                                    const char* name);

  // ResourceExhausted beyond the budget. An empty buffer is null, as is the kernel's pointer to it.
  template <typename T>
  absl::StatusOr<DeviceBuffer> Allocate(int64_t count) {
    return AllocateBytes(count * sizeof(T));
  }

  // Both copy after the queued work, and wait. `first` counts items into the buffer.
  template <typename T>
  absl::Status Upload(const T* from, int64_t count, const DeviceBuffer& to, int64_t first = 0) {
    if (count == 0) return absl::OkStatus();
    return Check(clEnqueueWriteBuffer(queue_.get(), to.get(), CL_TRUE, first * sizeof(T),
                                      count * sizeof(T), from, 0, nullptr, nullptr));
  }
  template <typename T>
  absl::Status Download(const DeviceBuffer& from, int64_t count, T* to, int64_t first = 0) {
    if (count == 0) return Wait();
    return Check(clEnqueueReadBuffer(queue_.get(), from.get(), CL_TRUE, first * sizeof(T),
                                     count * sizeof(T), to, 0, nullptr, nullptr));
  }

  // Like Download, for at most PinnedMemory::kBytes. `queue_more()` is called before the wait, so
  // that the device stays busy.
  template <typename T>
  absl::Status DownloadWhile(const DeviceBuffer& from, std::span<T> to,
                             const std::function<absl::Status()>& queue_more) {
    return DownloadBytesWhile(from, std::as_writable_bytes(to), queue_more);
  }

  // Is called on the pool's threads, to write the items from `begin` to `end` at `items`.
  using Fill = std::function<void(int64_t begin, int64_t end, void* items)>;
  // Uploads items that are converted on the way, through pinned memory, and waits.
  absl::Status UploadItems(int64_t count, int64_t item_bytes, const Fill& fill,
                           const DeviceBuffer& to, int64_t first = 0);

  // Allocate and Upload.
  template <typename T>
  absl::StatusOr<DeviceBuffer> Copy(const T* from, int64_t count) {
    ASSIGN_OR_RETURN(DeviceBuffer buffer, Allocate<T>(count));
    RETURN_IF_ERROR(Upload(from, count, buffer));
    return buffer;
  }

  // Queues a kernel. An argument is a DeviceBuffer, or a value of exactly the kernel's type.
  template <typename... Arguments>
  absl::Status Launch(const Kernel& kernel, const Grid& grid, const Arguments&... arguments) {
    cl_uint index = 0;
    for (const cl_int error : {SetArgument(kernel, index++, arguments)...}) {
      RETURN_IF_ERROR(Check(error));
    }
    return Enqueue(kernel, grid);
  }

  absl::Status Wait() const { return Check(clFinish(queue_.get())); }

 private:
  Queue(Accelerator& device, int64_t budget, ThreadPool& pool)
      : device_(device), pool_(pool), account_(std::make_shared<MemoryAccount>(budget)) {}

  static cl_int SetArgument(const Kernel& kernel, cl_uint index, const DeviceBuffer& buffer);
  template <typename T>
  static cl_int SetArgument(const Kernel& kernel, cl_uint index, const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    return clSetKernelArg(kernel.get(), index, sizeof value, &value);
  }

  absl::StatusOr<DeviceBuffer> AllocateBytes(int64_t bytes);
  absl::Status DownloadBytesWhile(const DeviceBuffer& from, std::span<std::byte> to,
                                  const std::function<absl::Status()>& queue_more);
  // Returns the queue's pinned memory, which it takes on first use.
  absl::StatusOr<char*> Pinned();
  absl::Status Enqueue(const Kernel& kernel, const Grid& grid);

  Accelerator& device_;
  ThreadPool& pool_;
  std::shared_ptr<MemoryAccount> account_;
  cl_context context_ = nullptr;
  Owned<cl_command_queue> queue_;
  std::unique_ptr<PinnedMemory> pinned_;
};

}  // namespace ballast::kernels::opencl
