#include <cmath>
#include <future>
#include <latch>
#include <new>

#include "server/convert/wire_text.h"
#include "tests/server/jobs/jobs_fixture.h"

namespace ballast::server {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

class QueueTest : public JobsTest {
 protected:
  // Submits a job that adds its name to order_.
  std::string Note(const char* name, const Submission& submission) {
    const auto body = [this, name](Runtime&) {
      order_.emplace_back(name);
      return TaskResult();
    };
    return Submit(body, submission);
  }

  std::vector<std::string> order_;
};

TEST_F(QueueTest, RunsByPriorityWhichWaitingRaisesThenByArrival) {
  const std::string blocker = SubmitEndless();
  Note("aged", {.priority = -2});
  clock_.Advance(absl::Seconds(30));
  Note("early", {});
  const std::string last = Note("late", {});
  Note("urgent", {.priority = 5});
  ASSERT_OK(jobs_->Cancel("", blocker));
  Wait(last);
  EXPECT_THAT(order_, ElementsAre("urgent", "aged", "early", "late"));
}

TEST_F(QueueTest, CallersTakeTurnsHoweverOldABacklogIs) {
  const std::string blocker = SubmitEndless();
  std::string last;
  for (int i = 0; i < 4; ++i) last = Note("ann", {.caller = "ann"});
  clock_.Advance(absl::Hours(1));
  for (int i = 0; i < 2; ++i) Note("bob", {.caller = "bob"});
  ASSERT_OK(jobs_->Cancel("", blocker));
  Wait(last, "ann");
  EXPECT_THAT(order_, ElementsAre("ann", "bob", "ann", "bob", "ann", "ann"));
}

TEST_F(JobsTest, AFullQueueSaysToRetryButShutsNoOtherCallerOut) {
  options_.runner.queue.max_queued = 2;
  Start();
  SubmitEndless();
  for (int i = 0; i < 2; ++i) Submit(Succeed);
  EXPECT_THAT(TrySubmit(Succeed, {}), IsError(StatusCode::kUnavailable, "queue is full"));
  EXPECT_OK(TrySubmit(Succeed, {.caller = "bob"}));
  EXPECT_THAT(TrySubmit(Succeed, {.caller = "bob"}), IsError(StatusCode::kUnavailable, "full"));
}

TEST_F(JobsTest, ASmallJobRunsWhileLongOnesHoldEveryWorker) {
  options_.runner.queue.workers = 2;
  Start();
  for (int i = 0; i < 2; ++i) SubmitEndless();
  const std::string large = Submit(Succeed);
  EXPECT_EQ(Wait(Submit(Succeed, {.small = true})).state(), v1::Job::SUCCEEDED);
  EXPECT_EQ(Get(large).state(), v1::Job::QUEUED);
}

TEST_F(JobsTest, WaitingAndWorkingEachHaveATimeout) {
  options_.job_options.run_timeout = absl::Seconds(100);
  Start();
  const std::string running = Submit(Endless(), {.queue_timeout = 1, .run_timeout = 1000});
  solving_.acquire();
  const std::string waiting = Submit(Succeed, {.queue_timeout = 10, .run_timeout = 1});
  const auto after = [&](int seconds) {
    clock_.Advance(absl::Seconds(seconds));
    jobs_->runner().Tick();
  };
  after(9);
  EXPECT_EQ(Get(waiting).state(), v1::Job::QUEUED);
  after(2);
  EXPECT_EQ(Get(waiting).state(), v1::Job::FAILED);
  EXPECT_EQ(Get(waiting).error().message(), "the job waited for longer than its timeout of 10s");
  EXPECT_OK(Find(running)->stop_reason());
  after(90);
  EXPECT_EQ(Wait(running).error().code(), static_cast<int>(StatusCode::kDeadlineExceeded));
  EXPECT_THAT(Get(running).error().message(), HasSubstr("ran for longer than the daemon's"));
}

TEST_F(JobsTest, RefusesAPriorityOrATimeoutThatMakesNoSense) {
  const auto bad = [](const char* text) { return IsError(StatusCode::kInvalidArgument, text); };
  EXPECT_THAT(TrySubmit(Succeed, {.priority = 101}), bad("priority"));
  EXPECT_THAT(TrySubmit(Succeed, {.queue_timeout = -1}), bad("timeout"));
  EXPECT_THAT(TrySubmit(Succeed, {.run_timeout = std::nan("")}), bad("timeout"));
}

TEST_F(JobsTest, ACallerSeesOnlyItsOwnJobs) {
  const std::string id = Submit(Succeed, {.request_id = "nightly", .caller = "ann"});
  const auto absent = IsError(StatusCode::kNotFound, id);
  EXPECT_THAT(jobs_->Find("bob", id), absent);
  EXPECT_THAT(jobs_->Cancel("bob", id), absent);
  EXPECT_THAT(jobs_->Delete("bob", id), absent);
  EXPECT_EQ(jobs_->List("bob", {}).value().jobs_size(), 0);
  EXPECT_NE(Submit(Succeed, {.request_id = "nightly", .caller = "bob"}), id);
  EXPECT_EQ(Wait(id, "ann").state(), v1::Job::SUCCEEDED);
}

TEST_F(JobsTest, CancelsAQueuedJobAtOnceAndARunningOneAtItsNextReport) {
  const std::string running = SubmitEndless(/*with_device=*/true);
  EXPECT_EQ(Get(running).state(), v1::Job::RUNNING);
  EXPECT_EQ(Get(running).phase(), "solve");
  EXPECT_EQ(Get(running).progress(), 0.5);
  EXPECT_EQ(Get(running).gap(), 0.25);
  EXPECT_THAT(Find(running)->CheckSucceeded(),
              IsError(StatusCode::kFailedPrecondition, "still running"));
  EXPECT_EQ(jobs_->Cancel("", Submit(Succeed)).value().state(), v1::Job::CANCELLED);

  ASSERT_OK(jobs_->Cancel("", running));
  const v1::Job job = Wait(running);
  EXPECT_EQ(job.state(), v1::Job::CANCELLED);
  EXPECT_EQ(job.error().phase(), "solve");
  EXPECT_EQ(job.device(), "cuda:0");
  EXPECT_EQ(scheduler_.usage()[1].leases, 0);
}

TEST_F(JobsTest, OthersRunWhileOneHoldsADeviceAndOneThatWaitsForItCanBeCancelled) {
  options_.runner.queue.workers = 3;
  Start();
  const std::string holder = SubmitEndless(/*with_device=*/true);
  const std::string waiter = Submit([](Runtime& runtime) -> absl::StatusOr<TaskResult> {
    return runtime.LeaseDevice({.operations = 1e12}).status();
  });
  waiting_for_device_.acquire();
  EXPECT_EQ(Wait(Submit(Succeed)).state(), v1::Job::SUCCEEDED);
  ASSERT_OK(jobs_->Cancel("", waiter));
  EXPECT_EQ(Wait(waiter).error().phase(), "queue");
  EXPECT_EQ(Get(holder).state(), v1::Job::RUNNING);
}

TEST_F(JobsTest, AJobKeepsToTheDeviceOfItsFirstLease) {
  const v1::Job job = Wait(Submit([](Runtime& runtime) {
    runtime.LeaseDevice({.operations = 1e12}).IgnoreError();
    runtime.LeaseDevice({.operations = 1}).IgnoreError();
    return TaskResult();
  }));
  EXPECT_EQ(job.device(), "cuda:0");
}

TEST_F(JobsTest, AnExceptionFailsOnlyItsJob) {
  const v1::Job job = Wait(Submit([](Runtime&) -> TaskResult { throw std::bad_alloc(); }));
  EXPECT_EQ(job.state(), v1::Job::FAILED);
  EXPECT_EQ(job.error().code(), static_cast<int>(StatusCode::kResourceExhausted));
  EXPECT_EQ(Wait(Submit(Succeed)).state(), v1::Job::SUCCEEDED);
}

TEST_F(JobsTest, CancellingAFinishedJobChangesNothing) {
  const std::string id = Wait(Submit(Succeed)).id();
  EXPECT_EQ(jobs_->Cancel("", id).value().state(), v1::Job::SUCCEEDED);
}

TEST_F(JobsTest, ARequestIdNamesOneJobUntilThatExpires) {
  const std::string id = Wait(Submit(Succeed, {.request_id = "once"})).id();
  EXPECT_EQ(Submit(Succeed, {.request_id = "once"}), id);
  EXPECT_THAT(TrySubmit(Succeed, {.priority = 1, .request_id = "once"}),
              IsError(StatusCode::kAlreadyExists, id));

  const std::string running = SubmitEndless();
  jobs_->Expire(clock_.now() + absl::Minutes(59));
  EXPECT_OK(jobs_->Find("", id));
  jobs_->Expire(clock_.now() + absl::Minutes(61));
  EXPECT_THAT(jobs_->Find("", id), IsError(StatusCode::kNotFound, id));
  EXPECT_OK(jobs_->Find("", running));
  EXPECT_NE(Submit(Succeed, {.request_id = "once"}), id);
}

TEST_F(JobsTest, PagesHoldEachJobOnceWhileOthersComeAndGo) {
  std::vector<std::string> ids(5);
  for (std::string& id : ids) id = Wait(Submit(Succeed)).id();
  v1::ListJobsRequest request;
  request.set_page_size(2);
  std::vector<std::string> listed;
  do {
    ASSERT_OK_AND_ASSIGN(const v1::ListJobsResponse page, jobs_->List("", request));
    for (const v1::Job& job : page.jobs()) listed.push_back(job.id());
    request.set_page_token(page.next_page_token());
    jobs_->Delete("", ids[2]).IgnoreError();
    Wait(Submit(Succeed));
  } while (!request.page_token().empty());
  EXPECT_THAT(listed, ElementsAre(ids[4], ids[3], ids[1], ids[0]));

  request.set_page_token("next");
  EXPECT_THAT(jobs_->List("", request), IsError(StatusCode::kInvalidArgument, "page_token"));
}

TEST_F(JobsTest, JobsNeverHoldMoreMemoryTogetherThanThereIs) {
  options_.runner = {.queue = {.workers = 2}, .host_memory = 1000};
  Start();
  std::latch both_hold_some(2);
  std::atomic<int> starts = 0;
  std::atomic<int> holding_most = 0;
  const auto body = [&](Runtime& runtime) -> absl::StatusOr<TaskResult> {
    RETURN_IF_ERROR(runtime.ReserveHostMemory(400));
    if (++starts <= 2) both_hold_some.arrive_and_wait();
    RETURN_IF_ERROR(runtime.ReserveHostMemory(800));
    EXPECT_EQ(++holding_most, 1);
    EXPECT_EQ(jobs_->runner().memory().reserved(), 800);
    --holding_most;
    return TaskResult();
  };
  const std::vector<std::string> ids = {Submit(body), Submit(body)};
  for (const std::string& id : ids) EXPECT_EQ(Wait(id).state(), v1::Job::SUCCEEDED);
  EXPECT_EQ(starts, 3);  // One gave way.
}

TEST_F(JobsTest, ALargeLeaseOfTheCpuCountsAsHostMemoryAndOneOfAGpuDoesNot) {
  options_.runner.host_memory = 4 * kGiB;
  Start();
  const auto reserved_and_leased = [&](double operations, int64_t bytes) {
    std::pair<int64_t, int64_t> figures;
    Wait(Submit([&](Runtime& runtime) -> absl::StatusOr<TaskResult> {
      RETURN_IF_ERROR(runtime.ReserveHostMemory(kGiB));
      ASSIGN_OR_RETURN(const auto context, runtime.LeaseDevice({operations, bytes}));
      figures = {jobs_->runner().memory().reserved() / kMiB, context->memory_budget() / kMiB};
      return TaskResult();
    }));
    return figures;
  };
  EXPECT_THAT(reserved_and_leased(1, 2 * kGiB), testing::Pair(2560, 2048));
  EXPECT_THAT(reserved_and_leased(1, 8 * kGiB), testing::Pair(4096, 3584));
  EXPECT_THAT(reserved_and_leased(1e12, 8 * kGiB), testing::Pair(1024, 8192));
}

TEST_F(JobsTest, ALongDescriptionCountsInTheQuotaForAsLongAsItIsKept) {
  constexpr int kBytes = 100'000;
  const std::string id = Wait(Submit([](Runtime&) {
                           TaskResult result;
                           result.job_fields.add_warnings(std::string(kBytes, 'x'));
                           return result;
                         })).id();
  const int64_t used = folder_->used_bytes();
  EXPECT_GT(used, kBytes);
  Start();
  EXPECT_EQ(folder_->used_bytes(), used);
  ASSERT_OK(jobs_->Delete("", id));
  EXPECT_EQ(folder_->used_bytes(), 0);
}

TEST_F(JobsTest, OnlyAFewValidationsRunAtOnceAndEachHasTheRunTimeout) {
  options_.job_options.run_timeout = absl::Seconds(100);
  Start();
  const v1::JobSpec endless = Request(Endless(), {}).spec();
  std::vector<std::future<absl::StatusOr<v1::Job>>> running;
  for (int i = 0; i < JobManager::kMaxValidations; ++i) {
    running.push_back(
        std::async(std::launch::async, [&] { return jobs_->Validate("", endless, {}); }));
    solving_.acquire();
  }
  const Progress impatient([](double) { return absl::AbortedError("it had to wait"); });
  const v1::JobSpec quick = Request(Succeed, {}).spec();
  EXPECT_THAT(jobs_->Validate("", quick, impatient), IsError(StatusCode::kAborted, "wait"));
  clock_.Advance(absl::Seconds(101));
  for (auto& one : running) EXPECT_THAT(one.get(), IsError(StatusCode::kDeadlineExceeded, "ran"));
  EXPECT_OK(jobs_->Validate("", quick, impatient));
}

TEST_F(JobsTest, WithNoStateToKeepStoppingCancelsEveryJob) {
  durable_ = false;
  Start();
  const std::vector<std::string> ids = {SubmitEndless(), Submit(Succeed)};
  jobs_->Drain();
  EXPECT_THAT(TrySubmit(Succeed, {}), IsError(StatusCode::kUnavailable, "shutting down"));
  jobs_->runner().Stop();
  for (const std::string& id : ids) EXPECT_EQ(Get(id).error().message(), "the daemon shut down");
}

TEST(WireTextTest, SpellsOutWhatIsNotUtf8) {
  EXPECT_EQ(WireText("caf\xE9 or café"), "caf\\xE9 or café");
}

TEST(WireTextTest, CutsTheMiddleOfLongTextBetweenCharacters) {
  std::string text = "cause: ";
  for (int i = 0; i < 5000; ++i) text += "€";
  const std::string cut = WireText(text + " remedy");
  EXPECT_LE(cut.size(), kMaxWireTextBytes);
  EXPECT_TRUE(cut.starts_with("cause: €") && cut.ends_with("€ remedy"));
  EXPECT_EQ(WireText(cut), cut);
}

}  // namespace
}  // namespace ballast::server
