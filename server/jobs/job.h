#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

#include "ballast/v1/job.pb.h"
#include "core/runtime/runtime.h"
#include "server/jobs/task.h"

namespace ballast::server {

bool IsFinished(const v1::Job& job);

// What is known of one job: written by its worker, and read by anyone. Thread-safe.
class Job {
 public:
  // Called with the finished record before anyone else can see it.
  using Observer = std::function<void(const v1::Job&)>;

  // A queued job, which expires `retention` after it finishes.
  Job(std::string id, std::string request_id, const v1::JobSpec& spec, absl::Duration retention);

  // These three never change.
  const std::string& id() const { return record_.id(); }
  const std::string& request_id() const { return record_.request_id(); }
  int priority() const { return priority_; }

  // For readers.

  v1::Job Snapshot() const;
  // Calls `send` with the job as it is, then as it changes, until it has finished. Progress is sent
  // ten times a second at most. An error from `send` or `poll` ends the watch.
  absl::Status Watch(const std::function<absl::Status(const v1::Job&)>& send,
                     const std::function<absl::Status()>& poll) const;
  // FailedPrecondition, saying why, unless the job has succeeded and has such a result.
  absl::StatusOr<std::shared_ptr<const ResultRows>> rows() const;
  absl::StatusOr<std::shared_ptr<const StoredFile>> model() const;
  bool ExpiresBy(absl::Time time) const;

  // Asks the worker to stop. The first reason, a Cancelled status, is the one recorded.
  void RequestStop(absl::Status reason);

  // For its worker.

  std::stop_token stop_token() const { return stop_.get_token(); }
  void Start();
  void EnterPhase(Phase phase);
  void SetProgress(double fraction) { progress_.store(fraction, std::memory_order_relaxed); }
  void SetDevice(std::string_view device);
  void Warn(std::string_view message);
  // The last call.
  void Finish(absl::StatusOr<Result> result, const Observer& observer);

 private:
  using Clock = std::chrono::steady_clock;

  // These need mutex_.
  v1::Job Describe() const;
  void AddPhaseTime(Clock::time_point now, v1::Job& job) const;
  void RecordError(const absl::Status& error);
  absl::Status CheckSucceeded() const;
  void Changed();

  const absl::Duration retention_;
  const int priority_;
  std::stop_source stop_;
  std::atomic<double> progress_ = 0;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  // The rest is guarded by mutex_.
  v1::Job record_;  // Without the progress, or the time in the current phase.
  int64_t version_ = 0;
  Clock::time_point phase_start_ = Clock::now();
  absl::Status stop_reason_;
  std::shared_ptr<const ResultRows> rows_;
  std::shared_ptr<const StoredFile> model_;
};

}  // namespace ballast::server
