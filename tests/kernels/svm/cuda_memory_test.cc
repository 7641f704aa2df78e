// How CUDA's devices take memory, with memory pools and without.

#include <numeric>
#include <vector>

#include "kernels/discovery.h"
#include "kernels/svm/ops.h"
#include "tests/kernels/devices.h"
#include "tests/support/status.h"

namespace ballast::kernels {
namespace {

constexpr int64_t kNumbers = 128 * kMiB;
constexpr int64_t kBytes = kNumbers * sizeof(double);

using CudaMemoryTest = DeviceTest;

// A second inventory has its own memory, so to it the first is another program.
TEST_P(CudaMemoryTest, UsableMemoryLeavesOutOnlyWhatOthersHold) {
  for (const bool without_pools : {false, true}) {
    const Inventory second = DiscoverDevices({.cuda_memory_pools = without_pools});
    Device& holder = *second.devices[1];
    Device& watcher = *FindTestDevice(Backend::kCuda);
    ASSERT_OK_AND_ASSIGN(const auto own, holder.CreateContext(2 * kBytes, context().pool()));
    ASSERT_OK_AND_ASSIGN(const int64_t holder_before, holder.UsableMemory());
    ASSERT_OK_AND_ASSIGN(const int64_t watcher_before, watcher.UsableMemory());

    Algebra& algebra = own->svm().algebra();
    ASSERT_OK_AND_ASSIGN(const auto array, algebra.Allocate(kNumbers));
    std::vector<double> written(1000);
    std::iota(written.begin(), written.end(), 1);
    std::vector<double> read(written.size());
    ASSERT_OK(algebra.Write(written, *array));
    ASSERT_OK(algebra.Read(*array, read));
    EXPECT_EQ(read, written);
    EXPECT_NEAR(holder.UsableMemory().value(), holder_before, kBytes / 8.0);
    EXPECT_NEAR(watcher.UsableMemory().value(), watcher_before - kBytes, kBytes / 8.0);
  }
}

INSTANTIATE_TEST_SUITE_P(On, CudaMemoryTest, testing::Values(TestDevice{Backend::kCuda}),
                         DeviceTest::Name);

}  // namespace
}  // namespace ballast::kernels
