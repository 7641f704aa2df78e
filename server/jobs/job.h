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
#include "server/store/journal/journal.h"

namespace ballast::server {

// A watch or a download is never silent for longer than this, because proxies reset quiet streams.
inline constexpr std::chrono::seconds kHeartbeatInterval(5);

// Returns whether the job has succeeded, failed or been cancelled.
bool IsFinished(const v1::Job& job);

// Returns the description of a job that has just been submitted.
v1::Job NewJob(std::string id, std::string request_id, const v1::JobSpec& spec, absl::Time now);

// Logs a line for each URI in a spec that the daemon has accepted, with whether it is read or
// written. An accepted URI holds no credential.
void LogUris(std::string_view message, const std::string& job_id, const std::string& caller,
             const v1::JobSpec& spec);

// The state of one job. Its worker writes it, and any thread may read it. Thread-safe.
class Job {
 public:
  // The daemon sets these for all its jobs. A job's spec may shorten the timeouts.
  struct Options {
    absl::Duration retention = absl::Hours(1);
    absl::Duration queue_timeout = absl::InfiniteDuration();
    absl::Duration run_timeout = absl::InfiniteDuration();
    Clock clock = absl::Now;
  };

  Job(JobRecord record, Options job_options);

  // These never change.
  const std::string& id() const { return id_; }
  const std::string& caller() const { return caller_; }
  int priority() const { return priority_; }
  int crashes() const { return crashes_; }

  // The methods from here on are for callers that follow or manage the job.

  v1::Job Snapshot() const;
  // Calls `send` with the job as it is, then as it changes, until it has finished. Progress is sent
  // ten times a second at most, and an unchanged job again as a heartbeat. An error from `send` or
  // `poll` ends the watch, as suspension does.
  absl::Status Watch(const std::function<absl::Status(const v1::Job&)>& send,
                     const std::function<absl::Status()>& poll) const;
  // Returns FailedPrecondition, with the reason, unless the job has succeeded.
  absl::Status CheckSucceeded() const;
  // Returns the job's inputs until it finishes, and its result after that.
  RetainedData retained() const;
  bool finished() const;
  bool ExpiresBy(absl::Time time) const;
  // Returns DeadlineExceeded if the job has waited or run for longer than its timeout.
  absl::Status CheckDeadlines() const;

  // Asks the worker to stop. The first reason is the one recorded.
  void RequestStop(absl::Status reason);
  absl::Status stop_reason() const;
  // A job counts as deleted once a caller has deleted it, or it has expired.
  bool deleted() const { return deleted_; }
  void MarkDeleted() { deleted_ = true; }

  // Releases the files that a finished job has retained.
  void DropResult();

  // The methods from here on are for the job's worker.

  std::stop_token stop_token() const { return stop_.get_token(); }
  void Start();
  void EnterPhase(Phase phase);
  void SetProgress(double fraction) { progress_.store(fraction, std::memory_order_relaxed); }
  void SetGap(double gap) { gap_.store(std::isnan(gap) ? kNoGap : gap, std::memory_order_relaxed); }
  void SetDevice(std::string_view device);
  void Warn(std::string_view message);

  // Returns the description that the job would have if it ended now. `outcome` is either the fields
  // that its task adds, or its error.
  v1::Job FinalDescription(const absl::StatusOr<v1::Job>& outcome) const;
  // The worker calls one of these two last. A suspended job is left for the next daemon to run.
  void Finish(v1::Job final_description, RetainedData retained);
  void Suspend(absl::Status reason);

 private:
  static constexpr double kNoGap = std::numeric_limits<double>::infinity();

  // These need mutex_.
  v1::Job Describe() const;
  void AddPhaseTime(absl::Time now, v1::Job& job) const;
  void Changed();

  const Options options_;
  const std::string id_;
  const std::string caller_;
  const int priority_;
  const int crashes_;
  std::stop_source stop_;
  std::atomic<double> progress_ = 0;
  std::atomic<double> gap_ = kNoGap;
  std::atomic<bool> deleted_ = false;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  // The rest is guarded by mutex_.
  v1::Job record_;  // Without the progress, the gap, or the time in the current phase.
  RetainedData retained_;
  int64_t version_ = 0;
  absl::Time phase_start_;
  absl::Status stop_reason_;
  absl::Status suspension_;
};

}  // namespace ballast::server
