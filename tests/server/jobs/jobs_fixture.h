#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <semaphore>
#include <string>

#include "server/jobs/job_manager.h"
#include "tests/server/fake_clock.h"
#include "tests/server/fake_device.h"
#include "tests/support/files.h"
#include "tests/support/status.h"

namespace ballast::server {

// The jobs of a daemon with one fake GPU and a fake clock, whose tasks the test writes.
class JobsTest : public testing::Test {
 protected:
  using Body = std::function<absl::StatusOr<TaskResult>(Runtime&)>;

  struct Submission {
    int priority = 0;
    std::string request_id;
    std::string caller;
    bool small = false;
    double queue_timeout = 0;
    double run_timeout = 0;
  };

  static absl::StatusOr<TaskResult> Succeed(Runtime& /*runtime*/) { return TaskResult(); }

  void SetUp() override { Start(); }
  void TearDown() override { Stop(); }

  // Stops any daemon, and starts one with options_ on the same folder.
  void Start() { Start(scheduler_); }
  void Start(Scheduler& scheduler);
  void Stop();
  // Restarts as after a fault of the daemon's own.
  void Crash();

  v1::SubmitJobRequest Request(const Body& body, const Submission& submission);
  absl::StatusOr<v1::Job> TrySubmit(const Body& body, const Submission& submission) {
    return jobs_->Submit(submission.caller, Request(body, submission));
  }
  std::string Submit(const Body& body, const Submission& submission) {
    return TrySubmit(body, submission).value().id();
  }
  std::string Submit(const Body& body) { return Submit(body, {}); }

  // A body that releases solving_ once it is solving, on the GPU if asked, and goes on until it is
  // stopped.
  Body Endless(bool with_device = false);
  // Returns once that is so.
  std::string SubmitEndless(bool with_device = false);

  std::shared_ptr<Job> Find(const std::string& id, const std::string& caller = "") {
    return jobs_->Find(caller, id).value();
  }
  v1::Job Get(const std::string& id) { return Find(id)->Snapshot(); }
  v1::Job Wait(const std::string& id, const std::string& caller = "");

  JobManager::Options options_ = {.runner = {.queue = {.workers = 1}}};
  bool durable_ = true;
  FakeClock clock_;
  std::counting_semaphore<> solving_{0};
  std::counting_semaphore<> waiting_for_device_{0};
  const ScratchFolder scratch_;
  ThreadPool pool_{1};
  Scheduler scheduler_{FakeInventory(1), pool_, {.leases_per_device = 1, .on_wait = [this] {
                                                   waiting_for_device_.release();
                                                 }}};
  Metrics metrics_{scheduler_};
  std::unique_ptr<StateFolder> folder_;
  std::unique_ptr<Journal> journal_;
  std::unique_ptr<CrashMarker> crash_marker_;
  std::optional<DatasetStore> datasets_;
  std::optional<JobManager> jobs_;

 private:
  std::mutex mutex_;
  std::map<std::string, Body> bodies_;  // By their specs' input names. Guarded by mutex_.
};

}  // namespace ballast::server
