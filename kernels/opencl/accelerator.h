#pragma once

#include <CL/cl.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace ballast::kernels::opencl {

// An OpenCL error as a status, with the codes that kernels/device.h promises.
absl::Status Check(cl_int error, std::source_location where = std::source_location::current());

struct Release {
  void operator()(cl_context context) const { clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
  void operator()(cl_program program) const { clReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { clReleaseKernel(kernel); }
  void operator()(cl_mem buffer) const { clReleaseMemObject(buffer); }
  void operator()(cl_event event) const { clReleaseEvent(event); }
};
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// Host memory that the driver has pinned, which a GPU copies several times as fast as other memory.
class PinnedMemory {
 public:
  static constexpr int64_t kBytes = int64_t{16} << 20;

  static absl::StatusOr<std::unique_ptr<PinnedMemory>> Create(cl_context context,
                                                              cl_device_id device);
  ~PinnedMemory();

  void* data() const { return data_; }

 private:
  Owned<cl_command_queue> queue_;  // It maps and unmaps the buffer.
  Owned<cl_mem> buffer_;
  void* data_ = nullptr;
};

// What the queues of one OpenCL device share: its context, its compiled programs and spare pinned
// memory. Thread-safe.
class Accelerator {
 public:
  explicit Accelerator(cl_device_id id, bool hide_float64 = false)
      : id_(id),
        has_float64_(!hide_float64 && Info<cl_device_fp_config>(CL_DEVICE_DOUBLE_FP_CONFIG) != 0) {}

  cl_device_id id() const { return id_; }
  bool has_float64() const { return has_float64_; }

  // Zero, or empty, where the device does not answer.
  template <typename T>
  T Info(cl_device_info what) const {
    T value = {};
    clGetDeviceInfo(id_, what, sizeof value, &value, nullptr);
    return value;
  }
  std::string Text(cl_device_info what) const;

  // Made on first use, since a context holds device memory.
  absl::StatusOr<cl_context> Context();

  // Compiles `source`, which must outlive the accelerator, once for each set of options. Drivers
  // keep their own caches across processes.
  absl::StatusOr<cl_program> Program(std::string_view source, const std::string& options);

  // Pinning takes milliseconds, so the memory is kept from job to job.
  absl::StatusOr<std::unique_ptr<PinnedMemory>> TakePinned();
  void ReturnPinned(std::unique_ptr<PinnedMemory> memory);

 private:
  cl_device_id id_;
  bool has_float64_;
  std::mutex context_mutex_;
  Owned<cl_context> context_;                                // Guarded by context_mutex_.
  std::vector<std::unique_ptr<PinnedMemory>> spare_pinned_;  // Likewise.
  std::mutex programs_mutex_;                                // Guards programs_.
  std::map<std::pair<const char*, std::string>, Owned<cl_program>> programs_;
};

}  // namespace ballast::kernels::opencl
