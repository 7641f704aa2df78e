// How a job borrows idle devices, and gives them back.

#include <atomic>
#include <future>
#include <latch>
#include <mutex>
#include <thread>
#include <vector>

#include "base/status_macros.h"
#include "core/runtime/spread.h"
#include "tests/server/jobs/jobs_fixture.h"

namespace ballast::server {
namespace {

using absl::StatusCode;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr DeviceDemand kDemand = {.operations = 1e14, .memory_bytes = 6 * kGiB};
constexpr DivisibleWork kLargeWork = {.items = 12, .seconds = 10, .host_bytes = 100 * kMiB};

// A daemon with three GPUs of one model, and a fourth of another.
class SpreadingTest : public JobsTest {
 protected:
  using DoPiece = std::function<absl::Status(const std::string& device, const Progress&)>;

  void SetUp() override {
    kernels::Inventory inventory = FakeInventory(3);
    inventory.devices.push_back(std::make_unique<FakeDevice>(kernels::Backend::kCuda, "cuda:3",
                                                             true, "gpu 3", false, "another"));
    second_ = static_cast<FakeDevice*>(inventory.devices[2].get());
    node_.emplace(std::move(inventory), pool_,
                  Scheduler::Options{.on_wait = [this] { waiting_for_device_.release(); }});
    Start(*node_);
  }

  // Submits a job that spreads `work`, and counts in done_ how often each item is finished.
  std::string SubmitWork(const DivisibleWork& work, const DoPiece& run,
                         const std::string& device = "auto") {
    done_.assign(work.items, 0);
    const auto make = [=, this](kernels::Context& context) -> PieceWorker {
      return [=, this, &context](const Piece& piece, const Progress& progress) {
        RETURN_IF_ERROR(run(context.device().id, progress));
        for (int64_t i = piece.Begin(work.items); i < piece.End(work.items); ++i) ++done_[i];
        return absl::OkStatus();
      };
    };
    const auto body = [=](Runtime& runtime) -> absl::StatusOr<TaskResult> {
      ASSIGN_OR_RETURN(const auto context, runtime.LeaseDevice(kDemand));
      RETURN_IF_ERROR(Spread(*context, work, runtime.BeginPhase(Phase::kSolve), make));
      return TaskResult();
    };
    v1::SubmitJobRequest request = Request(body, {});
    request.mutable_spec()->set_device(device);
    return jobs_->Submit("", request).value().id();
  }

  // Returns once each of the three GPUs is in a piece. A piece goes on until `resume_` is set, or
  // until it is stopped.
  std::string SubmitPausedWork() {
    std::string id =
        SubmitWork(kLargeWork, [this](const std::string& device, const Progress& stop) {
          if (device == "cuda:1") ++pieces_on_second_;
          solving_.release();
          while (!resume_ && (device != "cuda:1" || !resume_second_)) {
            RETURN_IF_ERROR(stop.Report(0.5));
            std::this_thread::yield();
          }
          return absl::OkStatus();
        });
    for (int i = 0; i < 3; ++i) solving_.acquire();
    return id;
  }

  // Returns the devices of a job that does all its items once.
  std::string DevicesOf(const DivisibleWork& work, const std::string& device = "auto") {
    const auto succeed = [](const std::string&, const Progress&) { return absl::OkStatus(); };
    const v1::Job job = Wait(SubmitWork(work, succeed, device));
    EXPECT_EQ(job.state(), v1::Job::SUCCEEDED);
    EXPECT_THAT(done_, Each(1));
    warnings_.assign(job.warnings().begin(), job.warnings().end());
    return job.device();
  }

  v1::Job RunWithErrorOnSecond(const absl::Status& error) {
    return Wait(SubmitWork(kLargeWork, [=](const std::string& device, const Progress&) {
      return device == "cuda:1" ? error : absl::OkStatus();
    }));
  }

  std::vector<int64_t> LeasedGib() const {
    std::vector<int64_t> leased;
    for (const Scheduler::Usage& usage : node_->usage())
      leased.push_back(usage.leased_bytes / kGiB);
    return leased;
  }

  absl::StatusOr<std::unique_ptr<kernels::Context>> Lease(const char* device, int64_t bytes) {
    Scheduler::Request request = {*DeviceName::Parse(device), {1e14, bytes}};
    return node_->Lease(request, {});
  }

  std::optional<Scheduler> node_;
  FakeDevice* second_ = nullptr;  // It is cuda:1.
  std::vector<int> done_;
  std::vector<std::string> warnings_;
  std::atomic<bool> resume_ = false;
  std::atomic<bool> resume_second_ = false;
  std::atomic<int> pieces_on_second_ = 0;
};

TEST_F(SpreadingTest, LargeWorkTakesTheIdleGpusOfItsModelAndTheyAreCounted) {
  const std::string id = SubmitPausedWork();
  EXPECT_THAT(LeasedGib(), ElementsAre(0, 6, 6, 6, 0));
  EXPECT_EQ(jobs_->runner().memory().reserved(), 2 * kLargeWork.host_bytes);
  resume_ = true;
  const v1::Job job = Wait(id);
  EXPECT_EQ(job.state(), v1::Job::SUCCEEDED);
  EXPECT_EQ(job.device(), "cuda:0,cuda:1,cuda:2");
  EXPECT_THAT(done_, Each(1));
  EXPECT_THAT(LeasedGib(), Each(0));
  EXPECT_EQ(jobs_->runner().memory().reserved(), 0);
}

TEST_F(SpreadingTest, WorkThatWouldGainNothingStaysOnOneDevice) {
  EXPECT_EQ(DevicesOf({.items = 12, .seconds = 0.4}), "cuda:0");
  EXPECT_EQ(DevicesOf({.items = 1, .seconds = 10}), "cuda:0");
  EXPECT_EQ(DevicesOf({.items = 12, .seconds = 10, .setup_seconds = 2}), "cuda:0");
  EXPECT_EQ(DevicesOf({.items = 12, .seconds = 10, .least_devices = 4}), "cuda:0");
  EXPECT_EQ(DevicesOf({.items = 12, .seconds = 0.5}), "cuda:0,cuda:1");
}

TEST_F(SpreadingTest, AJobThatNamesOneDeviceUsesOnlyThat) {
  EXPECT_EQ(DevicesOf(kLargeWork, "cuda:1"), "cuda:1");
  EXPECT_EQ(DevicesOf(kLargeWork, "cuda"), "cuda:0,cuda:1,cuda:2");
}

TEST_F(SpreadingTest, ItBorrowsNoGpuThatIsInUseAndNoneBeyondTheHostsMemory) {
  EXPECT_EQ(DevicesOf({.items = 12, .seconds = 10, .host_bytes = 2 * kGiB}), "cuda:0");
  const auto other = Lease("cuda:1", 0);
  EXPECT_EQ(DevicesOf(kLargeWork), "cuda:0,cuda:2");
}

TEST_F(SpreadingTest, AGpuGoesBackAfterItsPieceIfAnotherJobWaits) {
  const std::string id = SubmitPausedWork();
  auto other = std::async(std::launch::async, [&] { return Lease("cuda:1", 6 * kGiB); });
  waiting_for_device_.acquire();
  resume_second_ = true;
  EXPECT_OK(other.get());
  EXPECT_EQ(pieces_on_second_, 1);
  ASSERT_OK(jobs_->Cancel("", id));
  EXPECT_EQ(Wait(id).state(), v1::Job::CANCELLED);
}

TEST_F(SpreadingTest, ANewJobSharesABorrowedGpuRatherThanTheOwnAndThenHasItAlone) {
  const auto fourth = Lease("cuda:3", 0);
  const std::string id = SubmitPausedWork();
  const auto other = Lease("cuda", kGiB);
  EXPECT_EQ((*other)->device().id, "cuda:1");
  resume_second_ = resume_ = true;
  EXPECT_EQ(Wait(id).state(), v1::Job::SUCCEEDED);
  EXPECT_EQ(pieces_on_second_, 1);
  EXPECT_THAT(done_, Each(1));
}

TEST_F(SpreadingTest, AGpuThatBecomesIdleJoinsIn) {
  auto other = Lease("cuda:1", 0);
  std::latch joined(1);
  std::once_flag once;
  const v1::Job job = Wait(SubmitWork(kLargeWork, [&](const std::string& device, const Progress&) {
    if (device == "cuda:0") other->reset();
    if (device == "cuda:1") std::call_once(once, [&] { joined.count_down(); });
    if (device == "cuda:2") joined.wait();
    return absl::OkStatus();
  }));
  EXPECT_EQ(job.device(), "cuda:0,cuda:2,cuda:1");
  EXPECT_THAT(done_, Each(1));
}

TEST_F(SpreadingTest, CancellingStopsEveryPieceAndFreesEveryGpu) {
  const std::string id = SubmitPausedWork();
  ASSERT_OK(jobs_->Cancel("", id));
  EXPECT_EQ(Wait(id).state(), v1::Job::CANCELLED);
  EXPECT_THAT(done_, Each(0));
  EXPECT_THAT(LeasedGib(), Each(0));
}

TEST_F(SpreadingTest, AGpuThatIsBusyOrFullIsPassedOverWithAWarning) {
  second_->usable = absl::FailedPreconditionError("it is in exclusive mode");
  EXPECT_EQ(DevicesOf(kLargeWork), "cuda:0,cuda:2");
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("cannot be used: it is in exclusive mode")));
  second_->usable = 4 * kGiB;
  EXPECT_EQ(DevicesOf(kLargeWork), "cuda:0,cuda:2");
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("left only 4096 MiB")));
  EXPECT_THAT(LeasedGib(), Each(0));
}

TEST_F(SpreadingTest, APieceThatFindsNoMemoryIsDoneElsewhere) {
  const v1::Job job = RunWithErrorOnSecond(absl::ResourceExhaustedError("out of memory"));
  EXPECT_EQ(job.state(), v1::Job::SUCCEEDED);
  EXPECT_THAT(job.warnings(), ElementsAre(HasSubstr("cuda:1 could not do its part: out of")));
  EXPECT_THAT(done_, Each(1));
}

TEST_F(SpreadingTest, AnErrorOfTheWorkFailsOnlyTheJob) {
  const v1::Job job = RunWithErrorOnSecond(absl::OutOfRangeError("overflow"));
  EXPECT_EQ(job.error().message(), "overflow");
  EXPECT_OK(jobs_->runner().failure());
  EXPECT_THAT(LeasedGib(), Each(0));
}

TEST_F(SpreadingTest, ABorrowedGpuThatFailsStopsTheDaemon) {
  durable_ = false;
  Start(*node_);
  EXPECT_EQ(RunWithErrorOnSecond(absl::DataLossError("illegal address")).state(), v1::Job::FAILED);
  EXPECT_THAT(jobs_->runner().failure(), IsError(StatusCode::kDataLoss, "illegal address"));
}

TEST_F(SpreadingTest, AJobThatRunsAgainKeepsToItsBackEnd) {
  const std::string id = Submit([&](Runtime& runtime) -> absl::StatusOr<TaskResult> {
    // Left to `auto`, the second attempt would get the CPU.
    ASSIGN_OR_RETURN(const auto context, runtime.LeaseDevice(resume_ ? DeviceDemand() : kDemand));
    if (resume_) return TaskResult();
    const auto make = [](kernels::Context&) -> PieceWorker {
      return [](const Piece&, const Progress&) { return absl::OkStatus(); };
    };
    RETURN_IF_ERROR(Spread(*context, kLargeWork, {}, make));
    return Endless()(runtime);
  });
  solving_.acquire();
  ASSERT_OK(journal_->SaveJob(Get(id), 0));
  resume_ = true;
  Start(*node_);
  EXPECT_EQ(Wait(id).device(), "cuda:0");
}

}  // namespace
}  // namespace ballast::server
