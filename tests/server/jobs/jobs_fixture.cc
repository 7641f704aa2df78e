#include "tests/server/jobs/jobs_fixture.h"

#include <thread>
#include <utility>

namespace ballast::server {
namespace {

class FakeTask final : public Task {
 public:
  using Body = std::function<absl::StatusOr<TaskResult>(Runtime&)>;

  FakeTask(v1::JobSpec spec, Body body) : spec_(std::move(spec)), body_(std::move(body)) {}

  const v1::JobSpec& spec() const override { return spec_; }
  int64_t input_bytes() const override { return spec_.input().has_inline_data() ? 0 : kGiB; }
  absl::StatusOr<TaskResult> Run(Runtime& runtime) override { return body_(runtime); }
  absl::StatusOr<TaskResult> Validate(Runtime& runtime) override { return body_(runtime); }

 private:
  const v1::JobSpec spec_;
  const Body body_;
};

}  // namespace

void JobsTest::Start(Scheduler& scheduler) {
  Stop();
  folder_ = StateFolder::Open(scratch_.path(), {.durable = durable_}).value();
  journal_ = Journal::Open(*folder_).value();
  crash_marker_ = CrashMarker::Open(*folder_).value();
  datasets_.emplace(*folder_, *journal_, absl::Hours(1));
  options_.job_options.clock = options_.runner.queue.clock = clock_.function();
  const auto make = [this](const v1::JobSpec& spec, JobInputs& /*inputs*/) {
    const std::lock_guard lock(mutex_);
    return std::make_unique<FakeTask>(spec, bodies_.at(spec.input().name()));
  };
  jobs_.emplace(options_,
                JobRunner::Dependencies{scheduler, pool_, metrics_, *folder_, *journal_,
                                        *crash_marker_, make},
                *datasets_);
  ASSERT_OK(jobs_->Recover());
  folder_->DeleteUnreferencedFiles();
  jobs_->runner().Start();
}

void JobsTest::Stop() {
  if (folder_ != nullptr) folder_->StopDeletingFiles();
  jobs_.reset();
  datasets_.reset();
  crash_marker_.reset();
  journal_.reset();
  folder_.reset();
}

void JobsTest::Crash() {
  crash_marker_->Write("SIGSEGV");
  Start();
}

v1::SubmitJobRequest JobsTest::Request(const Body& body, const Submission& submission) {
  v1::SubmitJobRequest request;
  request.set_request_id(submission.request_id);
  v1::JobSpec& spec = *request.mutable_spec();
  spec.mutable_train();
  spec.set_priority(submission.priority);
  spec.set_queue_timeout_seconds(submission.queue_timeout);
  spec.set_run_timeout_seconds(submission.run_timeout);
  spec.mutable_input()->set_uri("/large");
  if (submission.small) spec.mutable_input()->set_inline_data("");
  {
    const std::lock_guard lock(mutex_);
    const std::string& key = submission.request_id;
    spec.mutable_input()->set_name(key.empty() ? std::to_string(bodies_.size()) : key);
    bodies_[spec.input().name()] = body;
  }
  return request;
}

JobsTest::Body JobsTest::Endless(bool with_device) {
  return [this, with_device](Runtime& runtime) -> absl::StatusOr<TaskResult> {
    std::unique_ptr<kernels::Context> device;
    if (with_device) device = runtime.LeaseDevice({.operations = 1e12}).value();
    const Progress progress = runtime.BeginPhase(Phase::kSolve);
    progress.Report(0.5).IgnoreError();
    runtime.ReportGap(0.25);
    solving_.release();
    while (progress.Report(0.5).ok()) std::this_thread::yield();
    return progress.Report(0.5);
  };
}

std::string JobsTest::SubmitEndless(bool with_device) {
  std::string id = Submit(Endless(with_device));
  solving_.acquire();
  return id;
}

v1::Job JobsTest::Wait(const std::string& id, const std::string& caller) {
  const std::shared_ptr<Job> job = Find(id, caller);
  EXPECT_OK(job->Watch([](const v1::Job&) { return absl::OkStatus(); }, absl::OkStatus));
  return job->Snapshot();
}

}  // namespace ballast::server
