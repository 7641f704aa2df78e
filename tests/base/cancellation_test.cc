#include "base/cancellation.h"

#include <atomic>
#include <latch>
#include <numeric>
#include <stop_token>
#include <vector>

#include "base/pipeline.h"
#include "base/thread_pool.h"
#include "tests/support/status.h"

namespace ballast {
namespace {

using absl::StatusCode;

TEST(Cancellation, ALoopStartsNoTaskAfterTheStop) {
  ThreadPool pool(1);
  std::stop_source stop;
  const CancellationScope scope(stop.get_token());
  int calls = 0;
  const absl::Status status = pool.ForEach(100, [&](int64_t /*i*/) {
    if (++calls == 3) stop.request_stop();
    return absl::OkStatus();
  });
  EXPECT_THAT(status, IsError(StatusCode::kCancelled, ""));
  EXPECT_THROW(pool.ForRanges(100, 1, [&](int64_t, int64_t) { ++calls; }), OperationCancelled);
  EXPECT_EQ(calls, 3);
}

TEST(Cancellation, ReachesTheThreadsThatHelpAndEndsWithItsScope) {
  ThreadPool pool(2);
  std::atomic<int> stopped = 0;
  const auto count_stopped_threads = [&](std::stop_source stop) {
    std::latch both_started(2);
    stopped = 0;
    pool.ForRanges(2, 1, [&](int64_t, int64_t) {
      both_started.arrive_and_wait();
      stop.request_stop();
      stopped += absl::IsCancelled(CheckCancelled());
    });
    return stopped.load();
  };
  {
    const std::stop_source stop;
    const CancellationScope scope(stop.get_token());
    EXPECT_EQ(count_stopped_threads(stop), 2);
  }
  EXPECT_EQ(count_stopped_threads({}), 0);
}

TEST(Cancellation, ASortEndsLongBeforeItsLastComparison) {
  std::vector<int> values(100'000);
  std::iota(values.begin(), values.end(), 0);
  CancellableSort(values, std::greater());
  EXPECT_TRUE(std::ranges::is_sorted(values, std::greater()));
  std::stop_source stop;
  const CancellationScope scope(stop.get_token());
  int comparisons = 0;
  const auto less = [&](int a, int b) {
    if (++comparisons == 10) stop.request_stop();
    return a < b;
  };
  EXPECT_THROW(CancellableSort(values, less), OperationCancelled);
  EXPECT_LT(comparisons, 10'000);
}

TEST(Cancellation, APipelineRunsNoStepAfterTheStop) {
  ThreadPool pool(2);
  std::stop_source stop;
  const CancellationScope scope(stop.get_token());
  int steps = 0;
  Pipeline pipeline(pool);
  Pipeline::Step step = [&] {
    if (++steps == 3) stop.request_stop();
    return absl::OkStatus();
  };
  for (int i = 0; i < 100; ++i) pipeline.Add([&] { return step; }).IgnoreError();
  EXPECT_THAT(pipeline.Finish(), IsError(StatusCode::kCancelled, ""));
  EXPECT_EQ(steps, 3);
}

}  // namespace
}  // namespace ballast
