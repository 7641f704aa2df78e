// What the errors of NVIDIA's driver mean for a job. This program plays a driver with one GPU, so
// it needs none.

#include <cuda_runtime_api.h>

#include "kernels/discovery.h"
#include "server/scheduler/scheduler.h"
#include "tests/support/status.h"

namespace {

cudaError_t select_error = cudaSuccess;
cudaError_t later_error = cudaSuccess;  // Of the call that asks whether the GPU has failed.

}  // namespace

extern "C" {

cudaError_t __wrap_cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t __wrap_cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t __wrap_cudaGetDeviceProperties(cudaDeviceProp* properties, int /*ordinal*/) {
  *properties = {.name = "Test GPU", .totalGlobalMem = size_t{16} << 30, .major = 9};
  return cudaSuccess;
}

cudaError_t __wrap_cudaSetDevice(int /*ordinal*/) { return select_error; }
cudaError_t __wrap_cudaFree(void* /*memory*/) { return later_error; }

}  // extern "C"

namespace ballast::server {
namespace {

using absl::StatusCode;

class CudaErrorsTest : public testing::Test {
 protected:
  // Leaves out OpenCL's devices, which may be real GPUs.
  static kernels::Inventory CpuAndGpu() {
    kernels::Inventory inventory = kernels::DiscoverDevices();
    inventory.devices.resize(2);
    return inventory;
  }

  absl::Status LeaseWith(cudaError_t first, cudaError_t later) {
    select_error = first;
    later_error = later;
    request_ = {.demand = {.operations = 1e12}};
    return scheduler_.Lease(request_, {}).status();
  }

  ThreadPool pool_{1};
  Scheduler scheduler_{CpuAndGpu(), pool_, {}};
  Scheduler::Request request_;
};

TEST_F(CudaErrorsTest, AGpuThatDoesNotAdmitTheProcessIsPassedOverWithTheReason) {
  for (const auto& [error, reason] : {std::pair(cudaErrorDevicesUnavailable, "exclusive mode"),
                                      {cudaErrorDeviceAlreadyInUse, "exclusive mode"},
                                      {cudaErrorMpsConnectionFailed, "MPS server"},
                                      {cudaErrorMpsServerNotReady, "MPS server"},
                                      {cudaErrorMpsMaxClientsReached, "MPS server"},
                                      {cudaErrorMpsMaxConnectionsReached, "MPS server"},
                                      {cudaErrorDeviceNotLicensed, "no licence"},
                                      {cudaErrorSystemNotReady, "is not running"},
                                      {cudaErrorMemoryAllocation, "out of memory"}}) {
    EXPECT_THAT(LeaseWith(error, error), IsError(StatusCode::kFailedPrecondition, reason));
    EXPECT_THAT(request_.passed_over, testing::ElementsAre("cuda:0"));
    ASSERT_OK_AND_ASSIGN(const auto other, scheduler_.Lease(request_, {}));
    EXPECT_EQ(other->device().id, "cpu");
  }
}

TEST_F(CudaErrorsTest, OnlyAnErrorThatStaysMeansThatTheGpuHasFailed) {
  for (const cudaError_t error : {cudaErrorIllegalAddress, cudaErrorLaunchTimeout,
                                  cudaErrorECCUncorrectable, cudaErrorMpsClientTerminated}) {
    EXPECT_THAT(LeaseWith(error, error), IsError(StatusCode::kDataLoss, cudaGetErrorString(error)));
  }
  for (const cudaError_t later :
       {cudaSuccess, cudaErrorDevicesUnavailable, cudaErrorMemoryAllocation}) {
    EXPECT_THAT(LeaseWith(cudaErrorInvalidDevice, later),
                IsError(StatusCode::kFailedPrecondition, "invalid device"));
  }
}

}  // namespace
}  // namespace ballast::server
