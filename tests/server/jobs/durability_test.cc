#include <atomic>

#include "server/store/catalog.h"
#include "tests/server/jobs/jobs_fixture.h"

namespace ballast::server {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

class DurabilityTest : public JobsTest {
 protected:
  // Endless in its first `times` attempts.
  Body EndlessAtFirst(int times) {
    return [this, left = std::make_shared<int>(times)](Runtime& runtime) {
      return (*left)-- > 0 ? Endless()(runtime) : TaskResult();
    };
  }

  // A job whose rows hold that much memory, and that counts its runs in runs_.
  std::string SubmitRows(int64_t bytes) {
    return Wait(Submit([this, bytes](Runtime&) {
             ++runs_;
             return TaskResult{.rows = std::make_shared<ResultRows>(7, bytes)};
           }))
        .id();
  }

  absl::StatusOr<std::shared_ptr<const ResultRows>> Rows(const std::string& id) {
    return jobs_->results().Rows(Find(id), false, absl::OkStatus);
  }

  static absl::Status Watch(const Job& job) {
    return job.Watch([](const v1::Job&) { return absl::OkStatus(); }, absl::OkStatus);
  }

  std::atomic<int> runs_ = 0;
};

// A 64-bit count of nanoseconds ends in 2262.
TEST_F(DurabilityTest, AJobIsKeptForARetentionOfCenturies) {
  const absl::Duration retention = absl::Hours(24 * 365 * 1000);
  options_.job_options.retention = retention;
  Start();
  const std::string id = Wait(Submit(Succeed)).id();
  const absl::Time expiry = clock_.now() + retention;
  Start();
  EXPECT_EQ(Get(id).expire_time().seconds(), absl::ToUnixSeconds(expiry));
  EXPECT_EQ(FromTimestamp(Get(id).expire_time()), expiry);
  jobs_->Expire(expiry - absl::Seconds(1));
  EXPECT_OK(jobs_->Find("", id));
  jobs_->Expire(expiry);
  EXPECT_THAT(jobs_->Find("", id), IsError(StatusCode::kNotFound, id));
}

TEST_F(DurabilityTest, EveryJobIsWhereItWasAfterARestart) {
  const v1::Job done = Wait(Submit(Succeed, {.request_id = "once"}));
  const std::string deleted = Wait(Submit(Succeed)).id();
  ASSERT_OK(jobs_->Delete("", deleted));
  const std::string running = Submit(EndlessAtFirst(1));
  solving_.acquire();
  const std::string queued = Submit(Succeed);
  const std::string cancelled = jobs_->Cancel("", Submit(Succeed)).value().id();
  jobs_->runner().Stop();
  EXPECT_THAT(Watch(*Find(running)), IsError(StatusCode::kUnavailable, "once it restarts"));
  EXPECT_THAT(Watch(*Find(queued)), IsError(StatusCode::kUnavailable, "once it restarts"));

  Start();
  EXPECT_EQ(Get(done.id()).DebugString(), done.DebugString());
  EXPECT_EQ(Submit(Succeed, {.request_id = "once"}), done.id());
  EXPECT_THAT(jobs_->Find("", deleted), IsError(StatusCode::kNotFound, deleted));
  EXPECT_EQ(Get(cancelled).state(), v1::Job::CANCELLED);
  EXPECT_EQ(Wait(running).attempts(), 2);
  EXPECT_EQ(Wait(queued).attempts(), 1);
  for (const std::string& id : {running, queued}) EXPECT_EQ(Get(id).state(), v1::Job::SUCCEEDED);
}

TEST_F(DurabilityTest, AJobThatWasAskedToStopDoesNotRunAgain) {
  const std::string id = SubmitEndless();
  ASSERT_OK(journal_->MarkCancelled(id));
  Start();
  EXPECT_EQ(Get(id).state(), v1::Job::CANCELLED);
}

TEST_F(DurabilityTest, AnInterruptedJobKeepsToItsKindOfDevice) {
  const std::string id = Submit([this](Runtime& runtime) -> absl::StatusOr<TaskResult> {
    if (++runs_ == 1) return Endless(/*with_device=*/true)(runtime);
    RETURN_IF_ERROR(runtime.LeaseDevice({.operations = 1}).status());  // By itself, the CPU.
    return TaskResult();
  });
  solving_.acquire();
  Start();
  EXPECT_EQ(Wait(id).device(), "cuda:0");
}

TEST_F(DurabilityTest, AJobWhoseGpuHasGoneWaitsForItsReturnAndHoldsNoOtherUp) {
  const std::string id = Submit([this](Runtime& runtime) -> absl::StatusOr<TaskResult> {
    return ++runs_ == 1 ? Endless(/*with_device=*/true)(runtime) : TaskResult();
  });
  solving_.acquire();
  Scheduler without_gpu(FakeInventory(0), pool_, {});
  crash_marker_->Write("the GPU fell off the bus");
  Start(without_gpu);
  EXPECT_EQ(Wait(Submit(Succeed)).state(), v1::Job::SUCCEEDED);
  EXPECT_EQ(Get(id).state(), v1::Job::QUEUED);
  EXPECT_THAT(Get(id).warnings(), testing::Contains(HasSubstr("no driver is installed")));
  EXPECT_TRUE(jobs_->runner().queue().load().idle);
  Start();
  EXPECT_EQ(Wait(id).state(), v1::Job::SUCCEEDED);
}

TEST_F(DurabilityTest, ASmallJobIsStillSmallAfterARestart) {
  options_.runner.queue.workers = 2;
  Start();
  for (int i = 0; i < 2; ++i) SubmitEndless();
  jobs_->runner().queue().Pause();
  const std::string small = Submit(Succeed, {.small = true});
  Start();
  EXPECT_EQ(Wait(small).state(), v1::Job::SUCCEEDED);
}

TEST_F(DurabilityTest, NoNumberOfOutsideKillsCondemnsAJob) {
  const std::string id = Submit(EndlessAtFirst(10));
  for (int kill = 0; kill < 10; ++kill) {
    solving_.acquire();
    Start();
  }
  EXPECT_EQ(Wait(id).state(), v1::Job::SUCCEEDED);
  EXPECT_THAT(Get(id).warnings(), testing::IsEmpty());
}

TEST_F(DurabilityTest, AJobThatKeepsCrashingRunsAloneThenFailsAndItsCompanionSucceeds) {
  options_.runner.queue.workers = 4;
  Start();
  const std::string guilty = SubmitEndless();
  const std::string innocent = Submit(EndlessAtFirst(1));
  solving_.acquire();
  for (int crash = 0; crash < 2; ++crash) {
    Crash();
    solving_.acquire();
    Submit(Succeed, {.small = true});
    EXPECT_EQ(Get(guilty).state(), v1::Job::RUNNING);
    EXPECT_THAT(jobs_->Validate("", Request(Succeed, {}).spec(), {}),
                IsError(StatusCode::kUnavailable, "alone"));
    EXPECT_EQ(jobs_->runner().queue().load().queued, 2 + crash);
  }
  Crash();
  EXPECT_EQ(Get(guilty).error().code(), static_cast<int>(StatusCode::kAborted));
  EXPECT_THAT(Get(guilty).error().message(), HasSubstr("SIGSEGV"));
  EXPECT_EQ(Wait(innocent).state(), v1::Job::SUCCEEDED);
  EXPECT_THAT(Get(innocent).warnings(), ElementsAre(HasSubstr("SIGSEGV")));
}

TEST_F(DurabilityTest, AGpuFailureIsRecordedAgainstTheJobsThatWereRunning) {
  options_.runner.queue.workers = 2;
  Start();
  const std::string bystander = Submit(EndlessAtFirst(1));
  solving_.acquire();
  const std::string culprit = Submit([this](Runtime& runtime) -> absl::StatusOr<TaskResult> {
    RETURN_IF_ERROR(runtime.LeaseDevice({.operations = 1e12}).status());
    if (++runs_ == 1) return absl::DataLossError("an illegal address");
    return TaskResult();
  });
  for (const std::string& id : {culprit, bystander}) {
    EXPECT_THAT(Watch(*Find(id)), IsError(StatusCode::kUnavailable, "an illegal address"));
  }
  EXPECT_THAT(jobs_->runner().failure(), IsError(StatusCode::kDataLoss, "an illegal address"));
  EXPECT_THAT(TrySubmit(Succeed, {}), IsError(StatusCode::kUnavailable, "GPU has failed"));
  Start();
  for (const std::string& id : {culprit, bystander}) {
    EXPECT_EQ(Wait(id).state(), v1::Job::SUCCEEDED);
    EXPECT_THAT(Get(id).warnings(), ElementsAre(HasSubstr("an illegal address")));
  }
}

TEST_F(DurabilityTest, DrainingLeavesQueuedJobsForTheNextDaemon) {
  const std::string running = SubmitEndless();
  const std::string queued = Submit(Succeed);
  jobs_->Drain();
  ASSERT_OK(jobs_->Cancel("", running));
  Wait(running);
  EXPECT_TRUE(jobs_->runner().queue().load().idle);
  EXPECT_EQ(Get(queued).state(), v1::Job::QUEUED);
  Start();
  EXPECT_EQ(Wait(queued).state(), v1::Job::SUCCEEDED);
}

TEST_F(DurabilityTest, RowsLeaveMemoryAndAreMadeAgainWhenTheyAreWanted) {
  options_.runner.host_memory = 1000;
  Start();
  const std::string id = SubmitRows(300);
  const auto reserved = [&] { return jobs_->runner().memory().reserved(); };
  ASSERT_OK(Rows(id));
  EXPECT_EQ(runs_, 1);
  EXPECT_EQ(reserved(), 300);

  clock_.Advance(RowCache::kLeastIdle);
  jobs_->runner().Tick();
  EXPECT_EQ(reserved(), 0);
  EXPECT_EQ(Rows(id).value()->rows, 7);
  EXPECT_EQ(runs_, 2);

  Wait(Submit([](Runtime& runtime) -> absl::StatusOr<TaskResult> {
    RETURN_IF_ERROR(runtime.ReserveHostMemory(900));
    return TaskResult();
  }));
  EXPECT_EQ(reserved(), 0);
  Start();
  ASSERT_OK(Rows(id));
  ASSERT_OK(Rows(id));
  EXPECT_EQ(runs_, 3);
  EXPECT_EQ(Get(id).attempts(), 1);
}

TEST_F(DurabilityTest, RowsAreNeverMadeAgainByAnotherGenerator) {
  const std::string id = SubmitRows(1);
  ++options_.runner.generator;
  Start();
  EXPECT_THAT(Rows(id), IsError(StatusCode::kFailedPrecondition, "submit the job again"));
}

}  // namespace
}  // namespace ballast::server
