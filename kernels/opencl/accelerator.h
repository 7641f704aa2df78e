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

#include "absl/status/statusor.h"

namespace ballast::kernels::opencl {

// An OpenCL error as a status, with the codes that kernels/device.h promises.
absl::Status Check(cl_int error, std::source_location where = std::source_location::current());

struct Release {
  void operator()(cl_context context) const { clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
  void operator()(cl_program program) const { clReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { clReleaseKernel(kernel); }
};
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// What the queues of one OpenCL device share: its context and its compiled programs. Thread-safe.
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

 private:
  cl_device_id id_;
  bool has_float64_;
  std::mutex context_mutex_;
  Owned<cl_context> context_;  // Guarded by context_mutex_.
  std::mutex programs_mutex_;  // Guards programs_.
  std::map<std::pair<const char*, std::string>, Owned<cl_program>> programs_;
};

}  // namespace ballast::kernels::opencl
