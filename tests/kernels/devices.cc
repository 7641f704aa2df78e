#include "tests/kernels/devices.h"

#include <cstdlib>
#include <string_view>

#include "kernels/discovery.h"
#include "tests/support/status.h"

namespace ballast {
namespace {

using kernels::Backend;

const kernels::Inventory& TestInventory(bool float64) {
  // Never destroyed: drivers may shut down before static objects do.
  static const auto* const inventory = new kernels::Inventory(kernels::DiscoverDevices());
  if (float64) return *inventory;
  static const auto* const without =
      new kernels::Inventory(kernels::DiscoverDevices({.opencl_float64 = true}));
  return *without;
}

std::string NameOf(Backend backend) {
  if (backend == Backend::kCpu) return "cpu";
  return backend == Backend::kCuda ? "cuda" : "opencl";
}

}  // namespace

kernels::Device* FindTestDevice(Backend backend, bool float64) {
  for (const auto& device : TestInventory(float64).devices) {
    if (device->info().backend == backend) return device.get();
  }
  return nullptr;
}

std::vector<TestDevice> DeviceTest::Backends() {
  return {{Backend::kCpu}, {Backend::kCuda}, {Backend::kOpenCl}};
}

std::vector<TestDevice> DeviceTest::Arithmetics() {
  std::vector<TestDevice> devices = Backends();
  devices.push_back({.backend = Backend::kOpenCl, .float64 = false});
  return devices;
}

std::string DeviceTest::Name(const testing::TestParamInfo<TestDevice>& info) {
  return NameOf(info.param.backend) + (info.param.float64 ? "" : "_without_float64");
}

void DeviceTest::SetUp() {
  for (const kernels::AbsentBackend& absent : TestInventory(GetParam().float64).absent) {
    if (absent.backend != GetParam().backend) continue;
    const char* required = std::getenv("BALLAST_TEST_REQUIRE");
    ASSERT_THAT(required != nullptr ? required : "",
                testing::Not(testing::HasSubstr(NameOf(absent.backend))))
        << absent.reason;
    GTEST_SKIP() << absent.reason;
  }
  Reopen(kDefaultBudget);
}

void DeviceTest::Reopen(int64_t memory_budget, int threads) {
  context_.reset();
  pool_ = std::make_unique<ThreadPool>(threads);
  kernels::Device* device = FindTestDevice(GetParam().backend, GetParam().float64);
  ASSERT_OK_AND_ASSIGN(context_, device->CreateContext(memory_budget, *pool_));
}

}  // namespace ballast
