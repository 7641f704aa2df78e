#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gtest/gtest.h"

#include "base/arithmetic.h"
#include "kernels/device.h"

namespace ballast {

// The first device of a back end, or null.
kernels::Device* FindTestDevice(kernels::Backend backend, bool float64 = true);

struct TestDevice {
  kernels::Backend backend;
  bool float64 = true;  // Only OpenCL can do without.
};

// A test that runs on each back end, and skips where one has no device. A back end named in
// $BALLAST_TEST_REQUIRE, such as "cuda,opencl", fails instead.
//
//   using MyTest = DeviceTest;
//   TEST_P(MyTest, Works) { .. context() .. }
//   INSTANTIATE_FOR_EACH_BACKEND(MyTest);
class DeviceTest : public testing::TestWithParam<TestDevice> {
 public:
  static constexpr int64_t kDefaultBudget = 2 * kGiB;

  static std::vector<TestDevice> Backends();
  // Those, and OpenCL with its float64 hidden.
  static std::vector<TestDevice> Arithmetics();
  static std::string Name(const testing::TestParamInfo<TestDevice>& info);

 protected:
  void SetUp() override;

  kernels::Context& context() { return *context_; }
  // Replaces context().
  void Reopen(int64_t memory_budget, int threads = 2);

 private:
  std::unique_ptr<ThreadPool> pool_;
  std::unique_ptr<kernels::Context> context_;
};

}  // namespace ballast

#define INSTANTIATE_FOR_EACH_BACKEND(suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::ValuesIn(::ballast::DeviceTest::Backends()), \
                           ::ballast::DeviceTest::Name)

#define INSTANTIATE_FOR_EACH_ARITHMETIC(suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::ValuesIn(::ballast::DeviceTest::Arithmetics()), \
                           ::ballast::DeviceTest::Name)
