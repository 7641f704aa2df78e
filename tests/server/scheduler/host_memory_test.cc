#include "server/scheduler/host_memory.h"

#include <future>
#include <list>
#include <optional>
#include <semaphore>

#include "tests/support/status.h"

namespace ballast::server {
namespace {

using absl::StatusCode;
using Reservation = HostMemory::Reservation;

class HostMemoryTest : public testing::Test {
 protected:
  // Returns once it is waiting.
  std::future<absl::Status> Wait(Reservation& reservation, int64_t bytes,
                                 const std::stop_token& stop = {}) {
    auto result = std::async(std::launch::async,
                             [&reservation, bytes, stop] { return reservation.Grow(bytes, stop); });
    waiting_.acquire();
    return result;
  }

  bool Reclaim() {
    if (results_.empty()) return false;
    results_.pop_front();
    return true;
  }

  std::counting_semaphore<> waiting_{0};
  HostMemory memory_{{.capacity = 1000,
                      .small_bytes = 10,
                      .reclaim = [this] { return Reclaim(); },
                      .on_wait = [this] { waiting_.release(); }}};
  std::list<Reservation> results_;
  Reservation a_{memory_};
  Reservation b_{memory_};
  Reservation c_{memory_};
};

TEST_F(HostMemoryTest, JobsWaitInOrderUnlessTheyAreSmall) {
  ASSERT_OK(a_.Grow(600, {}));
  auto large = Wait(b_, 5000);
  auto later = Wait(c_, 100);
  EXPECT_OK(Reservation(memory_).Grow(10, {}));
  a_.Keep(0);
  EXPECT_OK(large.get());
  EXPECT_EQ(memory_.reserved(), 1000);
  b_.Keep(0);
  EXPECT_OK(later.get());
  EXPECT_EQ(memory_.reserved(), 100);
}

TEST_F(HostMemoryTest, ResultsMakeRoomOnlyWhenThatHelps) {
  for (int i = 0; i < 3; ++i) results_.emplace_back(memory_).Keep(200);
  ASSERT_OK(a_.Grow(500, {}));
  EXPECT_EQ(results_.size(), 2);
  std::stop_source stop;
  auto waiter = Wait(b_, 600, stop.get_token());
  stop.request_stop();
  EXPECT_THAT(waiter.get(), IsError(StatusCode::kCancelled, "memory"));
  EXPECT_EQ(results_.size(), 2);
}

TEST_F(HostMemoryTest, MemoryForAnExtraDeviceNeitherWaitsNorOvertakes) {
  for (int i = 0; i < 2; ++i) results_.emplace_back(memory_).Keep(200);
  ASSERT_OK(a_.Grow(400, {}));
  EXPECT_EQ(a_.TryReserveMore(700), nullptr);
  EXPECT_EQ(results_.size(), 2);
  std::unique_ptr<Reservation> more = a_.TryReserveMore(300);
  EXPECT_EQ(results_.size(), 1);
  EXPECT_EQ(memory_.reserved(), 900);
  EXPECT_FALSE(more->IsWanted());

  auto waiter = Wait(b_, 600);
  EXPECT_TRUE(more->IsWanted());
  EXPECT_EQ(a_.TryReserveMore(1), nullptr);
  more.reset();
  EXPECT_OK(waiter.get());
}

TEST_F(HostMemoryTest, OfTwoThatWouldWaitForEachOtherOneGivesWay) {
  ASSERT_OK(a_.Grow(400, {}));
  ASSERT_OK(b_.Grow(400, {}));
  auto newcomer = Wait(c_, 900);
  auto first = Wait(a_, 800);
  EXPECT_THAT(b_.Grow(800, {}), IsError(StatusCode::kUnavailable, "memory"));
  b_.Keep(0);
  EXPECT_OK(first.get());
  a_.Keep(0);
  EXPECT_OK(newcomer.get());
}

}  // namespace
}  // namespace ballast::server
