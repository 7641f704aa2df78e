#include "tests/kernels/devices.h"

#include <cstdlib>
#include <string_view>

#include "kernels/discovery.h"
#include "tests/support/status.h"

namespace ballast {
namespace {

using kernels::Backend;

const kernels::Inventory& TestInventory() {
  // Never destroyed: drivers may shut down before static objects do.
  static const auto* const inventory = new kernels::Inventory(kernels::DiscoverDevices());
  return *inventory;
}

std::string NameOf(Backend backend) {
  if (backend == Backend::kCpu) return "cpu";
  return backend == Backend::kCuda ? "cuda" : "opencl";
}

}  // namespace

kernels::Device* FindTestDevice(Backend backend) {
  for (const auto& device : TestInventory().devices) {
    if (device->info().backend == backend) return device.get();
  }
  return nullptr;
}

std::vector<Backend> DeviceTest::Backends() {
  return {Backend::kCpu, Backend::kCuda, Backend::kOpenCl};
}

std::string DeviceTest::BackendName(const testing::TestParamInfo<Backend>& info) {
  return NameOf(info.param);
}

void DeviceTest::SetUp() {
  for (const kernels::AbsentBackend& absent : TestInventory().absent) {
    if (absent.backend != GetParam()) continue;
    const char* required = std::getenv("BALLAST_TEST_REQUIRE");
    ASSERT_THAT(required != nullptr ? required : "",
                testing::Not(testing::HasSubstr(NameOf(GetParam()))))
        << absent.reason;
    GTEST_SKIP() << absent.reason;
  }
  Reopen(kDefaultBudget);
}

void DeviceTest::Reopen(int64_t memory_budget, int threads) {
  context_.reset();
  pool_ = std::make_unique<ThreadPool>(threads);
  ASSERT_OK_AND_ASSIGN(context_, FindTestDevice(GetParam())->CreateContext(memory_budget, *pool_));
}

}  // namespace ballast
