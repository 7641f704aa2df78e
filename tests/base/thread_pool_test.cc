#include "base/thread_pool.h"

#include <atomic>
#include <new>

#include "tests/support/status.h"

namespace ballast {
namespace {

TEST(ThreadPool, RangesCoverEveryIndexOnce) {
  ThreadPool pool(4);
  std::vector<int> visits(1003);
  pool.ForRanges(visits.size(), 10, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) ++visits[i];
  });
  EXPECT_THAT(visits, testing::Each(1));
}

TEST(ThreadPool, LoopsNest) {
  ThreadPool pool(2);
  std::atomic<int> calls = 0;
  pool.ForRanges(
      8, 1, [&](int64_t, int64_t) { pool.ForRanges(8, 1, [&](int64_t, int64_t) { ++calls; }); });
  EXPECT_EQ(calls, 64);
}

TEST(ThreadPool, ReturnsTheErrorOfTheLowestIndex) {
  ThreadPool pool(4);
  const absl::Status status = pool.ForEach(1000, [](int64_t i) {
    return i < 17 ? absl::OkStatus() : absl::InternalError(std::to_string(i));
  });
  EXPECT_THAT(status, IsError(absl::StatusCode::kInternal, "17"));
}

TEST(ThreadPool, CarriesExceptionsToTheCaller) {
  ThreadPool pool(2);
  EXPECT_THAT(pool.ForEach(4, [](int64_t) -> absl::Status { throw std::bad_alloc(); }),
              IsError(absl::StatusCode::kResourceExhausted, "memory"));
  EXPECT_THROW(pool.ForRanges(4, 1, [](int64_t, int64_t) { throw std::bad_alloc(); }),
               std::bad_alloc);
}

}  // namespace
}  // namespace ballast
