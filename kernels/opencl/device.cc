#include "kernels/opencl/device.h"

#include <CL/cl_ext.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "kernels/basic_context.h"
#include "kernels/opencl/loader.h"
#include "kernels/opencl/neighbors/ops.h"
#include "kernels/opencl/queue.h"
#include "kernels/opencl/svm/ops.h"

namespace ballast::kernels::opencl {
namespace {

class OpenClContext final : public BasicContext {
 public:
  OpenClContext(const DeviceInfo& device, std::unique_ptr<Queue> queue)
      : BasicContext(device, queue->budget(), queue->pool()), queue_(std::move(queue)) {}

  NeighborOps& neighbors() override { return *neighbors_; }
  SvmOps& svm() override { return *svm_; }

 private:
  std::unique_ptr<Queue> queue_;
  std::unique_ptr<NeighborOps> neighbors_ = MakeNeighborOps(*queue_);
  std::unique_ptr<SvmOps> svm_ = MakeSvmOps(*queue_);
};

bool IsGpu(const Accelerator& device) {
  return (device.Info<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

std::string Uuid(const Accelerator& device) {
  if (!absl::StrContains(device.Text(CL_DEVICE_EXTENSIONS), "cl_khr_device_uuid")) return "";
  const auto bytes = device.Info<std::array<char, CL_UUID_SIZE_KHR>>(CL_DEVICE_UUID_KHR);
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

absl::Status CheckAccelerator(const Accelerator& device) {
  constexpr size_t kLeastGroupSize = 256;
  constexpr cl_ulong kLeastLocalBytes = 32 * kKiB;
  // The text is "OpenCL C MAJOR.MINOR", and then whatever the maker adds.
  const std::string language(absl::StripAsciiWhitespace(device.Text(CL_DEVICE_OPENCL_C_VERSION)));
  if (language < "OpenCL C 1.2") {
    return absl::FailedPreconditionError(absl::StrCat(
        "its driver compiles \"", language, "\", and Ballast needs OpenCL C 1.2 or later"));
  }
  if (const auto size = device.Info<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE);
      size < kLeastGroupSize) {
    return absl::FailedPreconditionError(absl::StrCat(
        "its work-groups have at most ", size, " items, and Ballast needs ", kLeastGroupSize));
  }
  if (const auto bytes = device.Info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
      bytes < kLeastLocalBytes) {
    return absl::FailedPreconditionError(absl::StrCat(
        "it has ", bytes, " bytes of local memory, and Ballast needs ", kLeastLocalBytes));
  }
  return absl::OkStatus();
}

class OpenClDevice final : public Device {
 public:
  OpenClDevice(int ordinal, cl_device_id id, bool hide_float64)
      : device_(id, hide_float64),
        limits_(CheckAccelerator(device_)),
        info_{.backend = Backend::kOpenCl,
              .id = absl::StrCat("opencl:", ordinal),
              .name = device_.Text(CL_DEVICE_NAME),
              .uuid = Uuid(device_),
              .memory_bytes = device_.Info<cl_long>(CL_DEVICE_GLOBAL_MEM_SIZE),
              .compute_units = device_.Info<cl_int>(CL_DEVICE_MAX_COMPUTE_UNITS),
              .is_gpu = IsGpu(device_),
              .has_float64 = device_.has_float64(),
              .is_integrated =
                  IsGpu(device_) && device_.Info<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0} {}

  const DeviceInfo& info() const override { return info_; }
  const absl::Status& limits() const { return limits_; }

  // OpenCL has no portable way to ask how much memory is free.
  absl::StatusOr<int64_t> UsableMemory() override {
    RETURN_IF_ERROR(limits_);
    const absl::Status opened = device_.Context().status();
    if (opened.ok()) return info_.memory_bytes;
    return absl::FailedPreconditionError(
        absl::StrCat("it cannot be opened, and another process may hold it: ", opened.message()));
  }

  absl::StatusOr<std::unique_ptr<Context>> CreateContext(int64_t memory_budget,
                                                         ThreadPool& pool) override {
    ASSIGN_OR_RETURN(std::unique_ptr<Queue> queue, Queue::Create(device_, memory_budget, pool));
    return std::make_unique<OpenClContext>(info_, std::move(queue));
  }

 private:
  Accelerator device_;
  absl::Status limits_;
  DeviceInfo info_;
};

// Calls a clGet..IDs function, with its last three arguments. An error means that there are none.
template <typename Id, typename Query>
std::vector<Id> ListIds(const Query& query) {
  cl_uint count = 0;
  if (query(0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Id> ids(count);
  if (query(count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

}  // namespace

absl::StatusOr<std::vector<std::unique_ptr<Device>>> FindDevices(bool hide_float64) {
  StartLoader();
  const auto platforms = ListIds<cl_platform_id>(clGetPlatformIDs);
  if (platforms.empty()) return absl::NotFoundError("no OpenCL driver is installed");

  std::vector<cl_device_id> ids;
  for (cl_platform_id platform : platforms) {
    const auto list = [&](cl_uint size, cl_device_id* found, cl_uint* count) {
      return clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, size, found, count);
    };
    for (cl_device_id id : ListIds<cl_device_id>(list)) {
      if (Accelerator(id).Info<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) != 0) ids.push_back(id);
    }
  }
  if (ids.empty()) return absl::NotFoundError("no OpenCL driver has a device");
  std::ranges::stable_partition(ids, [](cl_device_id id) { return IsGpu(Accelerator(id)); });

  std::vector<std::unique_ptr<Device>> devices;
  devices.reserve(ids.size());
  for (cl_device_id id : ids) {
    devices.push_back(std::make_unique<OpenClDevice>(devices.size(), id, hide_float64));
  }
  return devices;
}

absl::Status CheckLimits(const Device& device) {
  const auto* own = dynamic_cast<const OpenClDevice*>(&device);
  return own == nullptr ? absl::OkStatus() : own->limits();
}

}  // namespace ballast::kernels::opencl
