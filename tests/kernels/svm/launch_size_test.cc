#include "kernels/launch_size.h"

#include <vector>

#include "gmock/gmock.h"

namespace ballast::kernels {
namespace {

constexpr double kMost = 2e12;

// Returns the seconds of each of some launches, on a GPU of that speed and a millisecond's
// overhead.
std::vector<double> Launches(LaunchSize& size, double work_per_second) {
  std::vector<double> seconds(5);
  for (double& each : seconds) {
    each = 0.001 + size.work() / work_per_second;
    size.Observe(size.work(), each);
  }
  return seconds;
}

TEST(LaunchSize, AFastGpuSoonGetsTheMost) {
  LaunchSize size(kMost);
  size.Observe(size.work(), 0.001 + size.work() / 1e14);
  EXPECT_EQ(size.work(), kMost);
}

TEST(LaunchSize, ASlowGpuNeverGetsALongLaunch) {
  LaunchSize size(kMost);
  const std::vector<double> seconds = Launches(size, 5e10);  // The most would take it 40 seconds.
  EXPECT_LT(seconds.front(), 1);
  EXPECT_NEAR(seconds[1], LaunchSize::kAimSeconds, 0.002);
  EXPECT_NEAR(seconds.back(), LaunchSize::kAimSeconds, 0.002);
}

TEST(LaunchSize, FollowsAGpuThatSlowsDownAndRecovers) {
  LaunchSize size(kMost);
  Launches(size, 1e14);
  EXPECT_NEAR(Launches(size, 1e12)[1], LaunchSize::kAimSeconds, 0.002);
  Launches(size, 1e14);
  EXPECT_EQ(size.work(), kMost);
}

TEST(LaunchSize, TheOverheadOfATinyLaunchDoesNotLowerIt) {
  LaunchSize size(kMost);
  const double before = size.work();
  size.Observe(1, 0.001);
  EXPECT_EQ(size.work(), before);
}

}  // namespace
}  // namespace ballast::kernels
