#include "kernels/opencl/queue.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "kernels/shared_cache.h"

namespace ballast::kernels::opencl {

void ReleaseBuffer::operator()(cl_mem buffer) const {
  clReleaseMemObject(buffer);
  account->Refund(bytes);
}

absl::StatusOr<std::unique_ptr<Queue>> Queue::Create(Accelerator& device, int64_t budget,
                                                     ThreadPool& pool) {
  std::unique_ptr<Queue> queue(new Queue(device, budget, pool));
  ASSIGN_OR_RETURN(queue->context_, device.Context());
  cl_int error = CL_SUCCESS;
  queue->queue_.reset(clCreateCommandQueue(queue->context_, device.id(), 0, &error));
  RETURN_IF_ERROR(Check(error));
  return queue;
}

Queue::~Queue() {
  if (queue_) Wait().IgnoreError();
  if (pinned_) device_.ReturnPinned(std::move(pinned_));
}

absl::StatusOr<std::unique_ptr<Queue>> Queue::Fork() const {
  ASSIGN_OR_RETURN(std::unique_ptr<Queue> fork, Create(device_, budget(), pool_));
  fork->account_ = account_;
  return fork;
}

absl::StatusOr<Kernel> Queue::MakeKernel(std::string_view source, const std::string& options,
                                         const char* name) {
  ASSIGN_OR_RETURN(cl_program program, device_.Program(source, options));
  cl_int error = CL_SUCCESS;
  Kernel kernel(clCreateKernel(program, name, &error));
  RETURN_IF_ERROR(Check(error));
  return kernel;
}

cl_int Queue::SetArgument(const Kernel& kernel, cl_uint index, const DeviceBuffer& buffer) {
  cl_mem handle = buffer.get();
  return clSetKernelArg(kernel.get(), index, sizeof(cl_mem), static_cast<const void*>(&handle));
}

absl::StatusOr<DeviceBuffer> Queue::AllocateBytes(int64_t bytes) {
  if (bytes == 0) return DeviceBuffer();
  RETURN_IF_ERROR(account_->Charge(bytes));
  cl_int error = CL_SUCCESS;
  cl_mem buffer = clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &error);
  if (error != CL_SUCCESS) account_->Refund(bytes);
  RETURN_IF_ERROR(Check(error));
  return DeviceBuffer(buffer, {account_, bytes});
}

absl::StatusOr<char*> Queue::Pinned() {
  if (!pinned_) {
    ASSIGN_OR_RETURN(pinned_, device_.TakePinned());
  }
  return static_cast<char*>(pinned_->data());
}

absl::Status Queue::DownloadBytesWhile(const DeviceBuffer& from, std::span<std::byte> to,
                                       const std::function<absl::Status()>& queue_more) {
  ASSIGN_OR_RETURN(char* pinned, Pinned());
  cl_event event = nullptr;
  RETURN_IF_ERROR(Check(clEnqueueReadBuffer(queue_.get(), from.get(), CL_FALSE, 0, to.size(),
                                            pinned, 0, nullptr, &event)));
  const Owned<cl_event> copied(event);
  absl::Status status = queue_more();
  status.Update(Check(clFlush(queue_.get())));
  status.Update(Check(clWaitForEvents(1, &event)));
  std::memcpy(to.data(), pinned, to.size());
  return status;
}

absl::Status Queue::UploadItems(int64_t count, int64_t item_bytes, const Fill& fill,
                                const DeviceBuffer& to, int64_t first) {
  constexpr int64_t kBytesPerTask = 256 * kKiB;
  ASSIGN_OR_RETURN(char* piece, Pinned());
  Buffer<char> long_item(item_bytes > PinnedMemory::kBytes ? item_bytes : 0);
  if (!long_item.empty()) piece = long_item.data();
  const int64_t per_piece = std::max<int64_t>(PinnedMemory::kBytes / item_bytes, 1);
  for (int64_t done = 0; done < count; done += per_piece) {
    const int64_t items = std::min(per_piece, count - done);
    pool_.ForRanges(items, CeilDiv(kBytesPerTask, item_bytes), [&](int64_t begin, int64_t end) {
      fill(done + begin, done + end, piece + begin * item_bytes);
      MoveToSharedCache(piece + begin * item_bytes, (end - begin) * item_bytes);
    });
    RETURN_IF_ERROR(Upload(piece, items * item_bytes, to, (first + done) * item_bytes));
  }
  return absl::OkStatus();
}

absl::Status Queue::Enqueue(const Kernel& kernel, const Grid& grid) {
  std::array<size_t, 2> local;
  std::array<size_t, 2> global;
  for (size_t i = 0; i < local.size(); ++i) {
    if (grid.groups[i] == 0) return absl::OkStatus();
    local[i] = grid.group_size[i];
    global[i] = local[i] * grid.groups[i];
  }
  return Check(clEnqueueNDRangeKernel(queue_.get(), kernel.get(), local.size(), nullptr,
                                      global.data(), local.data(), 0, nullptr, nullptr));
}

}  // namespace ballast::kernels::opencl
