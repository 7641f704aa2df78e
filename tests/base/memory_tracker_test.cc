#include "base/memory_tracker.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "base/pipeline.h"
#include "tests/support/status.h"

namespace ballast {
namespace {

class MemoryTracker : public testing::Test {
 protected:
  void SetUp() override { SetProcessMemoryLimit(kGiB); }
  void TearDown() override { SetProcessMemoryLimit(std::numeric_limits<int64_t>::max()); }

  // Returns the most tasks that were added, but whose steps had not run yet.
  static int MostInFlight(int64_t extra_task_bytes) {
    ThreadPool pool(4);
    Pipeline pipeline(pool, extra_task_bytes);
    int in_flight = 0;
    int most = 0;
    Pipeline::Step step = [&] {
      --in_flight;
      return absl::OkStatus();
    };
    for (int i = 0; i < 20; ++i) {
      EXPECT_OK(pipeline.Add([&] { return step; }));
      most = std::max(most, ++in_flight);
    }
    EXPECT_OK(pipeline.Finish());
    EXPECT_EQ(in_flight, 0);
    return most;
  }
};

TEST_F(MemoryTracker, ChargesShareTheLimitUntilTheyEnd) {
  MemoryCharge first;
  {
    MemoryCharge second;
    EXPECT_TRUE(second.TrySet(kGiB - 10));
    EXPECT_FALSE(first.TrySet(11));
    EXPECT_TRUE(first.TrySet(10));
  }
  EXPECT_TRUE(first.TrySet(kGiB));
}

TEST_F(MemoryTracker, RefusesWhatLeavesNoRoomForABlock) {
  MemoryCharge charge;
  EXPECT_OK(charge.SetOrRefuse(768 * kMiB, "a footer", "shrink it"));
  EXPECT_THAT(charge.SetOrRefuse(900 * kMiB, "a footer", "shrink it"),
              IsError(absl::StatusCode::kResourceExhausted,
                      "needs about 1200 MiB of memory for a footer, and may use 1024 MiB; shrink"));
}

TEST_F(MemoryTracker, APipelineKeepsFewerTasksInFlightWhenMemoryIsShort) {
  EXPECT_EQ(MostInFlight(0), 6);
  EXPECT_EQ(MostInFlight(400 * kMiB), 2);
  MemoryCharge job;
  job.Set(kGiB);
  EXPECT_EQ(MostInFlight(0), 1);
}

}  // namespace
}  // namespace ballast
