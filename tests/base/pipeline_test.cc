#include "base/pipeline.h"

#include <atomic>
#include <future>
#include <new>
#include <numeric>
#include <vector>

#include "tests/support/status.h"

namespace ballast {
namespace {

TEST(PipelineTest, RunsStepsInOrderWithFewTasksInFlight) {
  ThreadPool pool(3);
  Pipeline pipeline(pool);
  std::vector<int> order;
  for (int i = 0; i < 1000; ++i) {
    ASSERT_OK(pipeline.Add([&order, i] {
      return Pipeline::Step([&order, i] {
        order.push_back(i);
        return absl::OkStatus();
      });
    }));
    ASSERT_LT(i - std::ssize(order), 10);
  }
  EXPECT_OK(pipeline.Finish());
  std::vector<int> expected(1000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
}

TEST(PipelineTest, RunsAReadyStepWithoutWaitingToBeFull) {
  std::promise<void> first_ended;
  ThreadPool pool(1);
  Pipeline pipeline(pool);
  EXPECT_OK(pipeline.Add([] { return Pipeline::Step([] { return absl::AbortedError("ran"); }); }));
  pool.Schedule([&] { first_ended.set_value(); });
  first_ended.get_future().wait();
  EXPECT_EQ(pipeline.Add([] { return Pipeline::Step(); }), absl::AbortedError("ran"));
}

TEST(PipelineTest, ReturnsTheFirstErrorInOrder) {
  ThreadPool pool(2);
  Pipeline pipeline(pool);
  std::promise<void> second_ran;
  EXPECT_OK(pipeline.Add([&] {
    second_ran.get_future().wait();
    return absl::AbortedError("first");
  }));
  EXPECT_OK(pipeline.Add([&] {
    second_ran.set_value();
    return absl::AbortedError("second");
  }));
  EXPECT_EQ(pipeline.Finish(), absl::AbortedError("first"));
  EXPECT_EQ(pipeline.Add([] { return Pipeline::Step(); }), absl::AbortedError("first"));
}

TEST(PipelineTest, NeedsNoFreeWorkerAndDropsWhatHasNotStarted) {
  std::atomic<int> runs = 0;
  const auto count = [&] {
    ++runs;
    return Pipeline::Step();
  };
  std::promise<void> release;
  {
    ThreadPool pool(1);
    pool.Schedule([&] { release.get_future().wait(); });
    {
      Pipeline pipeline(pool);
      EXPECT_OK(pipeline.Add(count));
      EXPECT_OK(pipeline.Finish());
      EXPECT_OK(pipeline.Add(count));
    }
    release.set_value();
  }
  EXPECT_EQ(runs, 1);
}

TEST(PipelineTest, TurnsAnExceptionIntoAnError) {
  ThreadPool pool(1);
  Pipeline pipeline(pool);
  EXPECT_OK(pipeline.Add([]() -> Pipeline::Step { throw std::bad_alloc(); }));
  EXPECT_EQ(pipeline.Finish().code(), absl::StatusCode::kResourceExhausted);
}

}  // namespace
}  // namespace ballast
