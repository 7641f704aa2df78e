#pragma once

#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <limits>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

#include "ballast/v1/job.pb.h"
#include "core/runtime/runtime.h"
#include "server/scheduler/fair_queue.h"
#include "server/store/journal.h"

namespace ballast::server {

// The longest that a watch or a download stays silent. Proxies reset streams that are quiet.
inline constexpr std::chrono::seconds kHeartbeatInterval(5);

bool IsFinished(const v1::Job& job);

// The description of a job that has just been submitted.
v1::Job NewJob(std::string id, std::string request_id, const v1::JobSpec& spec, absl::Time now);

// What is known of one job: written by its worker, and read by anyone. Thread-safe.
class Job {
 public:
  // What the daemon sets for all its jobs. A spec may shorten the timeouts.
  struct Terms {
    absl::Duration retention = absl::Hours(1);
    absl::Duration queue_timeout = absl::InfiniteDuration();
    absl::Duration run_timeout = absl::InfiniteDuration();
    Clock clock = absl::Now;
  };

  Job(JobRecord record, Terms terms);

  // These never change.
  const std::string& id() const { return id_; }
  const std::string& caller() const { return caller_; }
  int priority() const { return priority_; }
  int crashes() const { return crashes_; }

  // For readers.

  v1::Job Snapshot() const;
  // Calls `send` with the job as it is, then as it changes, until it has finished. Progress is sent
  // ten times a second at most, and an unchanged job again as a heartbeat. An error from `send` or
  // `poll` ends the watch, as suspension does.
  absl::Status Watch(const std::function<absl::Status(const v1::Job&)>& send,
                     const std::function<absl::Status()>& poll) const;
  // FailedPrecondition, saying why, unless it has.
  absl::Status CheckSucceeded() const;
  // Its inputs until it finishes, and then its result.
  Kept kept() const;
  bool finished() const;
  bool ExpiresBy(absl::Time time) const;
  // DeadlineExceeded if it has waited or worked for too long.
  absl::Status CheckDeadlines() const;

  // Asks the worker to stop. The first reason is the one recorded.
  void RequestStop(absl::Status reason);
  absl::Status stop_reason() const;
  // Whether it has been deleted or has expired.
  bool forgotten() const { return forgotten_; }
  void Forget() { forgotten_ = true; }

  // Lets go of what a finished job has kept.
  void DropResult();

  // For its worker.

  std::stop_token stop_token() const { return stop_.get_token(); }
  void Start();
  void EnterPhase(Phase phase);
  void SetProgress(double fraction) { progress_.store(fraction, std::memory_order_relaxed); }
  void SetGap(double gap) { gap_.store(std::isnan(gap) ? kNoGap : gap, std::memory_order_relaxed); }
  void SetDevice(std::string_view device);
  void Warn(std::string_view message);

  // Its description if it ended now, with these outcome or this error.
  v1::Job Ending(const absl::StatusOr<v1::Job>& outcome) const;
  // One of these two is the last call. Suspending leaves it for the next daemon.
  void Finish(v1::Job ending, Kept kept);
  void Suspend(absl::Status reason);

 private:
  static constexpr double kNoGap = std::numeric_limits<double>::infinity();

  // These need mutex_.
  v1::Job Describe() const;
  void AddPhaseTime(absl::Time now, v1::Job& job) const;
  void Changed();

  const Terms terms_;
  const std::string id_;
  const std::string caller_;
  const int priority_;
  const int crashes_;
  std::stop_source stop_;
  std::atomic<double> progress_ = 0;
  std::atomic<double> gap_ = kNoGap;
  std::atomic<bool> forgotten_ = false;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  // The rest is guarded by mutex_.
  v1::Job record_;  // Without the progress, the gap, or the time in the current phase.
  Kept kept_;
  int64_t version_ = 0;
  absl::Time phase_start_;
  absl::Status stop_reason_;
  absl::Status suspension_;
};

}  // namespace ballast::server
