#include "kernels/opencl/queue.h"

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
