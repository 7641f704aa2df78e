#include "server/jobs/jobs.h"

#include <latch>
#include <new>
#include <optional>

#include "absl/time/clock.h"

#include "server/jobs/wire_text.h"
#include "tests/server/fake_device.h"
#include "tests/support/status.h"

namespace ballast::server {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using Body = std::function<absl::StatusOr<Result>(Runtime&)>;

class FakeTask final : public Task {
 public:
  FakeTask(v1::JobSpec spec, Body body) : spec_(std::move(spec)), body_(std::move(body)) {}

  const v1::JobSpec& spec() const override { return spec_; }
  int64_t input_bytes() const override { return 0; }
  absl::StatusOr<Result> Run(Runtime& runtime) override { return body_(runtime); }
  absl::StatusOr<Result> Validate(Runtime& runtime) override { return body_(runtime); }

 private:
  const v1::JobSpec spec_;
  const Body body_;
};

absl::StatusOr<Result> Succeed(Runtime& /*runtime*/) { return Result(); }

class JobsTest : public testing::Test {
 protected:
  void SetUp() override { Start({.workers = 1, .max_queued = 3}); }
  void Start(const Jobs::Options& options) { jobs_.emplace(options, scheduler_, pool_, metrics_); }

  absl::StatusOr<v1::Job> TrySubmit(const Body& body, int priority = 0,
                                    const char* request_id = "") {
    v1::SubmitJobRequest request;
    request.set_request_id(request_id);
    request.mutable_spec()->mutable_train();
    request.mutable_spec()->set_priority(priority);
    return jobs_->Submit(
        request, [&](const v1::JobSpec& spec) { return std::make_unique<FakeTask>(spec, body); });
  }

  std::string Submit(const Body& body, int priority = 0, const char* request_id = "") {
    return TrySubmit(body, priority, request_id).value().id();
  }

  // Returns once a job is solving, on a device if asked. It goes on until it is cancelled.
  std::string SubmitEndless(bool with_device = false) {
    const auto solving = std::make_shared<std::latch>(1);
    std::string id = Submit([=](Runtime& runtime) -> absl::StatusOr<Result> {
      std::unique_ptr<kernels::Context> device;
      if (with_device) device = runtime.LeaseDevice({.operations = 1e12}).value();
      const Progress progress = runtime.BeginPhase(Phase::kSolve);
      progress.Report(0.5).IgnoreError();
      solving->count_down();
      while (progress.Report(0.5).ok()) std::this_thread::yield();
      return progress.Report(0.5);
    });
    solving->wait();
    return id;
  }

  v1::Job Get(const std::string& id) { return jobs_->Find(id).value()->Snapshot(); }

  v1::Job Wait(const std::string& id) {
    v1::Job last;
    const auto keep = [&](const v1::Job& job) {
      last = job;
      return absl::OkStatus();
    };
    EXPECT_OK(jobs_->Find(id).value()->Watch(keep, absl::OkStatus));
    return last;
  }

  ThreadPool pool_{1};
  std::latch waiting_for_device_{1};
  Scheduler scheduler_{FakeInventory(1), pool_, {.leases_per_device = 1, .on_wait = [this] {
                                                   waiting_for_device_.count_down();
                                                 }}};
  Metrics metrics_{scheduler_};
  std::optional<Jobs> jobs_;
};

TEST_F(JobsTest, RunsByPriorityThenByArrivalAndBoundsTheQueue) {
  const std::string blocker = SubmitEndless();
  std::vector<std::string> order;
  const auto note = [&](const char* name) {
    return [&order, name](Runtime&) {
      order.emplace_back(name);
      return Result();
    };
  };
  Submit(note("early"));
  const std::string last = Submit(note("late"));
  Submit(note("urgent"), 5);
  EXPECT_THAT(TrySubmit(Succeed), IsError(StatusCode::kUnavailable, "queue is full"));
  ASSERT_OK(jobs_->Cancel(blocker));
  Wait(last);
  EXPECT_THAT(order, ElementsAre("urgent", "early", "late"));
}

TEST_F(JobsTest, CancelsAQueuedJobAtOnceAndARunningOneAtItsNextReport) {
  const std::string running = SubmitEndless(/*with_device=*/true);
  EXPECT_EQ(Get(running).state(), v1::Job::RUNNING);
  EXPECT_EQ(Get(running).phase(), "solve");
  EXPECT_EQ(Get(running).progress(), 0.5);
  EXPECT_THAT(jobs_->Find(running).value()->rows(),
              IsError(StatusCode::kFailedPrecondition, "still running"));
  EXPECT_EQ(jobs_->Cancel(Submit(Succeed)).value().state(), v1::Job::CANCELLED);

  ASSERT_OK(jobs_->Cancel(running));
  const v1::Job job = Wait(running);
  EXPECT_EQ(job.state(), v1::Job::CANCELLED);
  EXPECT_EQ(job.error().phase(), "solve");
  EXPECT_EQ(job.device(), "cuda:0");
  EXPECT_EQ(scheduler_.usage()[1].leases, 0);
}

TEST_F(JobsTest, OthersRunWhileOneHoldsADeviceAndOneThatWaitsForItCanBeCancelled) {
  Start({.workers = 3});
  const std::string holder = SubmitEndless(/*with_device=*/true);
  const std::string waiter = Submit([](Runtime& runtime) -> absl::StatusOr<Result> {
    return runtime.LeaseDevice({.operations = 1e12}).status();
  });
  waiting_for_device_.wait();
  EXPECT_EQ(Wait(Submit(Succeed)).state(), v1::Job::SUCCEEDED);
  ASSERT_OK(jobs_->Cancel(waiter));
  EXPECT_EQ(Wait(waiter).error().phase(), "queue");
  EXPECT_EQ(Get(holder).state(), v1::Job::RUNNING);
}

TEST_F(JobsTest, AJobKeepsToTheDeviceOfItsFirstLease) {
  const v1::Job job = Wait(Submit([](Runtime& runtime) {
    runtime.LeaseDevice({.operations = 1e12}).IgnoreError();
    runtime.LeaseDevice({.operations = 1}).IgnoreError();
    return Result();
  }));
  EXPECT_EQ(job.device(), "cuda:0");
}

TEST_F(JobsTest, AnExceptionFailsOnlyItsJob) {
  const v1::Job job = Wait(Submit([](Runtime&) -> Result { throw std::bad_alloc(); }));
  EXPECT_EQ(job.state(), v1::Job::FAILED);
  EXPECT_EQ(job.error().code(), static_cast<int>(StatusCode::kResourceExhausted));
  EXPECT_EQ(Wait(Submit(Succeed)).state(), v1::Job::SUCCEEDED);
}

TEST_F(JobsTest, CancellingAFinishedJobChangesNothing) {
  const std::string id = Wait(Submit(Succeed)).id();
  EXPECT_EQ(jobs_->Cancel(id).value().state(), v1::Job::SUCCEEDED);
}

TEST_F(JobsTest, ARequestIdNamesOneJobUntilThatExpires) {
  const std::string id = Wait(Submit(Succeed, 0, "once")).id();
  EXPECT_EQ(Submit(Succeed, 0, "once"), id);
  EXPECT_THAT(TrySubmit(Succeed, 1, "once"), IsError(StatusCode::kAlreadyExists, id));

  const std::string running = SubmitEndless();
  jobs_->Expire(absl::Now() + absl::Minutes(59));
  EXPECT_OK(jobs_->Find(id));
  jobs_->Expire(absl::Now() + absl::Minutes(61));
  EXPECT_THAT(jobs_->Find(id), IsError(StatusCode::kNotFound, id));
  EXPECT_OK(jobs_->Find(running));
  EXPECT_NE(Submit(Succeed, 0, "once"), id);
}

TEST_F(JobsTest, PagesHoldEachJobOnceWhileOthersComeAndGo) {
  std::vector<std::string> ids(5);
  for (std::string& id : ids) id = Wait(Submit(Succeed)).id();
  v1::ListJobsRequest request;
  request.set_page_size(2);
  std::vector<std::string> listed;
  do {
    ASSERT_OK_AND_ASSIGN(const v1::ListJobsResponse page, jobs_->List(request));
    for (const v1::Job& job : page.jobs()) listed.push_back(job.id());
    request.set_page_token(page.next_page_token());
    jobs_->Delete(ids[2]).IgnoreError();
    Wait(Submit(Succeed));
  } while (!request.page_token().empty());
  EXPECT_THAT(listed, ElementsAre(ids[4], ids[3], ids[1], ids[0]));

  request.set_page_token("next");
  EXPECT_THAT(jobs_->List(request), IsError(StatusCode::kInvalidArgument, "page_token"));
}

TEST_F(JobsTest, KeptResultsCountAgainstTheMemoryOfLaterJobs) {
  Start({.workers = 1, .host_memory = 1000});
  const auto limit = [&] {
    int64_t bytes = 0;
    Wait(Submit([&](Runtime& runtime) {
      bytes = runtime.host_memory_limit();
      return Result();
    }));
    return bytes;
  };
  const std::string id = Submit([](Runtime&) {
    return Result{.rows = std::make_shared<ResultRows>(ResultRows{.memory_bytes = 300})};
  });
  EXPECT_EQ(limit(), 700);
  ASSERT_OK(jobs_->Delete(id));
  EXPECT_EQ(limit(), 1000);
}

TEST_F(JobsTest, StoppingCancelsEveryJobAndRefusesMore) {
  const std::vector<std::string> ids = {SubmitEndless(), Submit(Succeed)};
  jobs_->Stop();
  for (const std::string& id : ids) EXPECT_EQ(Get(id).error().message(), "the daemon shut down");
  EXPECT_THAT(TrySubmit(Succeed), IsError(StatusCode::kUnavailable, "shutting down"));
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
