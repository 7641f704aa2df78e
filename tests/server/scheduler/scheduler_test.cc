#include "server/scheduler/scheduler.h"

#include <future>
#include <optional>
#include <semaphore>

#include "tests/server/fake_clock.h"
#include "tests/server/fake_device.h"
#include "tests/support/status.h"

namespace ballast::server {
namespace {

using absl::StatusCode;
using Lease = absl::StatusOr<std::unique_ptr<kernels::Context>>;

constexpr int64_t kCapacity = 4 * kGiB;
constexpr int64_t kLargestBudget = kCapacity - Scheduler::kLeastBudget;
constexpr double kMuchWork = 1e12;

class SchedulerTest : public testing::Test {
 protected:
  void Start(kernels::Inventory inventory, int leases_per_device = 4) {
    scheduler_.emplace(std::move(inventory), pool_,
                       Scheduler::Options{.gpu_memory = kCapacity,
                                          .leases_per_device = leases_per_device,
                                          .clock = clock_.function(),
                                          .on_wait = [this] { waiting_.release(); }});
  }

  Lease Take(const char* device, int64_t bytes = 0, double operations = kMuchWork) {
    Scheduler::Request request = {*DeviceName::Parse(device), {operations, bytes}};
    return scheduler_->Lease(request, {});
  }

  // Returns once the request is waiting.
  std::future<Lease> Queue(const char* device, int64_t bytes, int priority = 0,
                           const std::stop_token& stop = {}, const char* caller = "") {
    Scheduler::Request request{*DeviceName::Parse(device), {kMuchWork, bytes}, priority, caller};
    auto lease = std::async(std::launch::async, [this, request, stop]() mutable {
      return scheduler_->Lease(request, stop);
    });
    waiting_.acquire();
    return lease;
  }

  Scheduler::Usage FirstGpu() { return scheduler_->usage()[1]; }

  FakeClock clock_;
  ThreadPool pool_{1};
  std::counting_semaphore<> waiting_{0};
  std::optional<Scheduler> scheduler_;
};

TEST(DeviceNameTest, RefusesWhatNamesNoDevice) {
  for (const char* text : {"gpu", "cuda:", "cuda:-1", "cuda0", "cpu:0", "CUDA", "opencl:x"}) {
    EXPECT_THAT(DeviceName::Parse(text), IsError(StatusCode::kInvalidArgument, text));
  }
}

TEST_F(SchedulerTest, ANamedDeviceNeverFallsBack) {
  Start(FakeInventory(0));
  EXPECT_THAT(Take("cuda"), IsError(StatusCode::kFailedPrecondition, "no driver is installed"));
  Start(FakeInventory(1));
  EXPECT_THAT(Take("cuda:1"), IsError(StatusCode::kFailedPrecondition, "one of: cpu, cuda:0"));
  EXPECT_EQ((*Take("cuda:0", 0, /*operations=*/1))->device().id, "cuda:0");
  EXPECT_EQ((*Take("cpu"))->device().id, "cpu");
}

FakeDevice& DeviceAt(const kernels::Inventory& inventory, int index) {
  return static_cast<FakeDevice&>(*inventory.devices[index]);
}

TEST_F(SchedulerTest, ABudgetFollowsTheMemoryThatOtherProgramsLeave) {
  kernels::Inventory inventory = FakeInventory(1);
  FakeDevice& gpu = DeviceAt(inventory, 1);
  Start(std::move(inventory));
  gpu.usable = 1000 * kMiB;
  EXPECT_EQ((*Take("cuda", 3 * kGiB))->memory_budget(), 900 * kMiB);
  gpu.usable = 10 * kGiB;
  EXPECT_EQ((*Take("cuda", 3 * kGiB))->memory_budget(), 3 * kGiB);
  gpu.usable = 100 * kMiB;
  EXPECT_THAT(Take("cuda"), IsError(StatusCode::kFailedPrecondition, "left only 100 MiB"));
  EXPECT_EQ(FirstGpu().leased_bytes, 0);
}

TEST_F(SchedulerTest, ALeaseWaitsIfTheGpuTurnsOutToHaveNoRoomBesideAnother) {
  kernels::Inventory inventory = FakeInventory(1);
  FakeDevice& gpu = DeviceAt(inventory, 1);
  Start(std::move(inventory));
  Lease first = Take("cuda", 800 * kMiB);
  gpu.usable = 1000 * kMiB;
  std::future<Lease> second = Queue("cuda", 800 * kMiB);
  first->reset();
  EXPECT_EQ((*second.get())->memory_budget(), 800 * kMiB);
}

TEST_F(SchedulerTest, AGpuThatCannotBeUsedIsPassedOverUnderBothItsNames) {
  kernels::Inventory inventory = FakeInventory(1);
  FakeDevice& gpu = DeviceAt(inventory, 1);
  inventory.devices.push_back(
      std::make_unique<FakeDevice>(kernels::Backend::kOpenCl, "opencl:0", true, "gpu 0"));
  Start(std::move(inventory));
  gpu.usable = absl::FailedPreconditionError("it is busy");

  Scheduler::Request any = {.demand = {kMuchWork}};
  EXPECT_THAT(scheduler_->Lease(any, {}), IsError(StatusCode::kFailedPrecondition, "it is busy"));
  EXPECT_THAT(any.passed_over, testing::ElementsAre("cuda:0"));
  EXPECT_EQ((*scheduler_->Lease(any, {}))->device().id, "cpu");

  Scheduler::Request named = {.device = *DeviceName::Parse("cuda")};
  EXPECT_THAT(scheduler_->Lease(named, {}), IsError(StatusCode::kFailedPrecondition, "cuda:0"));
  EXPECT_TRUE(named.passed_over.empty());

  gpu.usable = 10 * kGiB;
  EXPECT_EQ((*Take("auto"))->device().id, "cuda:0");
}

TEST_F(SchedulerTest, AnIntegratedGpuTakesTheHostsMemory) {
  kernels::Inventory inventory = FakeInventory(1);
  inventory.devices.push_back(std::make_unique<FakeDevice>(kernels::Backend::kOpenCl, "opencl:0",
                                                           true, "", /*is_integrated=*/true));
  Start(std::move(inventory));
  Scheduler::Request request = {*DeviceName::Parse("cuda"), {kMuchWork, 2 * kGiB}};
  EXPECT_EQ(scheduler_->HostBytes(request), 0);
  request.device = *DeviceName::Parse("opencl");
  EXPECT_EQ(scheduler_->HostBytes(request), 2 * kGiB);
  request.most_host_bytes = kGiB;
  EXPECT_EQ((*scheduler_->Lease(request, {}))->memory_budget(), kGiB);
}

TEST_F(SchedulerTest, AutoPicksBySize) {
  Start(FakeInventory(1));
  EXPECT_EQ((*Take("auto", 0, /*operations=*/1000))->device().id, "cpu");
  EXPECT_EQ((*Take("auto"))->device().id, "cuda:0");
}

TEST_F(SchedulerTest, AutoPrefersTheCpuToAnOpenClDeviceThatIsNoGpu) {
  kernels::Inventory inventory = FakeInventory(0);
  inventory.devices.push_back(
      std::make_unique<FakeDevice>(kernels::Backend::kOpenCl, "opencl:0", false));
  Start(std::move(inventory));
  EXPECT_EQ((*Take("auto"))->device().id, "cpu");
  EXPECT_EQ((*Take("opencl"))->device().id, "opencl:0");
}

TEST_F(SchedulerTest, ABudgetIsTheDemandWithinBounds) {
  Start(FakeInventory(1));
  EXPECT_EQ((*Take("cuda", 1))->memory_budget(), Scheduler::kLeastBudget);
  EXPECT_EQ((*Take("cuda", kGiB))->memory_budget(), kGiB);
  EXPECT_EQ((*Take("cuda", 100 * kGiB))->memory_budget(), kLargestBudget);
}

TEST_F(SchedulerTest, LeasesShareADeviceWhileTheyFit) {
  Start(FakeInventory(1));
  Lease first = Take("cuda", 2 * kGiB);
  const Lease second = Take("cuda", kGiB);
  std::future<Lease> third = Queue("cuda", 2 * kGiB);
  EXPECT_EQ(FirstGpu().leases, 2);
  EXPECT_EQ(FirstGpu().leased_bytes, 3 * kGiB);
  clock_.Advance(absl::Seconds(7));
  first->reset();
  EXPECT_OK(third.get());
  EXPECT_EQ(FirstGpu().leased_bytes, kGiB);
  EXPECT_EQ(FirstGpu().busy_seconds, 7);
  EXPECT_EQ(scheduler_->usage()[0].busy_seconds, 0);
}

TEST_F(SchedulerTest, SpreadsLeasesOverDevices) {
  Start(FakeInventory(2));
  const Lease first = Take("cuda");
  EXPECT_EQ((*first)->device().id, "cuda:0");
  EXPECT_EQ((*Take("cuda"))->device().id, "cuda:1");
}

TEST_F(SchedulerTest, ServesByPriorityThenByArrival) {
  Start(FakeInventory(1), /*leases_per_device=*/1);
  Lease holder = Take("cuda");
  // Their sizes tell them apart.
  std::future<Lease> low = Queue("cuda", kGiB, -1);
  std::future<Lease> early = Queue("cuda", 2 * kGiB);
  std::future<Lease> late = Queue("cuda", 3 * kGiB);
  std::future<Lease> high = Queue("cuda", kGiB / 2, 1);
  for (const auto& [next, bytes] : {std::pair(&high, kGiB / 2), std::pair(&early, 2 * kGiB),
                                    std::pair(&late, 3 * kGiB), std::pair(&low, kGiB)}) {
    holder->reset();
    ASSERT_EQ(FirstGpu().leased_bytes, bytes);
    holder = next->get();
  }
}

TEST_F(SchedulerTest, ALargeRequestHoldsBackSmallOnesUntilItIsCancelled) {
  Start(FakeInventory(1));
  const Lease holder = Take("cuda", kGiB);
  std::stop_source stop;
  std::future<Lease> large = Queue("cuda", kCapacity, 0, stop.get_token());
  std::future<Lease> small = Queue("cuda", kGiB);
  EXPECT_OK(Take("cpu"));
  stop.request_stop();
  EXPECT_THAT(large.get(), IsError(StatusCode::kCancelled, "waiting for a device"));
  EXPECT_OK(small.get());
}

TEST_F(SchedulerTest, WaitingRaisesAPriority) {
  Start(FakeInventory(1), /*leases_per_device=*/1);
  Lease holder = Take("cuda");
  std::future<Lease> old = Queue("cuda", kGiB, 0);
  clock_.Advance(absl::Seconds(31));
  std::future<Lease> urgent = Queue("cuda", 2 * kGiB, 2);
  holder->reset();
  EXPECT_EQ(FirstGpu().leased_bytes, kGiB);
  old.get()->reset();
  EXPECT_OK(urgent.get());
}

TEST_F(SchedulerTest, CallersTakeTurns) {
  Start(FakeInventory(1), /*leases_per_device=*/1);
  Lease holder = Take("cuda");
  std::future<Lease> first = Queue("cuda", kGiB, 0, {}, "ann");
  std::future<Lease> second = Queue("cuda", 2 * kGiB, 0, {}, "ann");
  std::future<Lease> other = Queue("cuda", 3 * kGiB, 0, {}, "bob");
  for (const auto& [next, bytes] :
       {std::pair(&first, kGiB), std::pair(&other, 3 * kGiB), std::pair(&second, 2 * kGiB)}) {
    holder->reset();
    ASSERT_EQ(FirstGpu().leased_bytes, bytes);
    holder = next->get();
  }
}

TEST_F(SchedulerTest, ASmallRequestGetsInBesideOneThatWantsEverything) {
  Start(FakeInventory(1));
  Lease holder = Take("cuda", 100 * kGiB);
  std::future<Lease> next = Queue("cuda", 100 * kGiB);
  const Lease small = Take("cuda", kMiB, /*operations=*/1e9);
  EXPECT_EQ(FirstGpu().leases, 2);
  EXPECT_EQ(FirstGpu().leased_bytes, kCapacity);
  holder->reset();
  EXPECT_OK(next.get());  // Nor does the small one hold it up.
}

TEST_F(SchedulerTest, OneGpuUnderTwoBackEndsIsSharedAsOne) {
  kernels::Inventory inventory = FakeInventory(2);
  inventory.devices.push_back(
      std::make_unique<FakeDevice>(kernels::Backend::kOpenCl, "opencl:0", true, "gpu 0"));
  Start(std::move(inventory));
  Lease holder = Take("cuda:0", 3 * kGiB);
  std::future<Lease> twin = Queue("opencl:0", 3 * kGiB);
  EXPECT_OK(Take("cuda:1", 3 * kGiB));
  EXPECT_EQ(scheduler_->usage()[3].same_as, "cuda:0");
  EXPECT_EQ(scheduler_->usage()[2].same_as, "");
  holder->reset();
  const Lease lease = twin.get();
  EXPECT_EQ((*lease)->device().id, "opencl:0");
  EXPECT_EQ(FirstGpu().leased_bytes, 3 * kGiB);
}

TEST_F(SchedulerTest, AContextThatFailsToOpenLeavesNoLease) {
  kernels::Inventory inventory = FakeInventory(1);
  static_cast<FakeDevice&>(*inventory.devices[1]).failure = absl::ResourceExhaustedError("full");
  Start(std::move(inventory));
  EXPECT_THAT(Take("cuda"), IsError(StatusCode::kResourceExhausted, "full"));
  EXPECT_EQ(FirstGpu().leases, 0);
  EXPECT_EQ(FirstGpu().leased_bytes, 0);
}

TEST_F(SchedulerTest, WarmsANamedGpuOnce) {
  kernels::Inventory inventory = FakeInventory(2);
  const auto count = [&](int index) {
    return static_cast<FakeDevice&>(*inventory.devices[index]).contexts;
  };
  const auto unnamed = count(1);
  const auto named = count(2);
  Start(std::move(inventory));
  for (const char* device : {"cuda:1", "cpu", "cuda:1"})
    scheduler_->Warm(*DeviceName::Parse(device));
  scheduler_.reset();  // Waits for the warming.
  EXPECT_EQ(*unnamed, 0);
  EXPECT_EQ(*named, 1);
}

}  // namespace
}  // namespace ballast::server
