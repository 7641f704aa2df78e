#include "server/jobs/job.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "server/convert/wire_text.h"
#include "server/log/log.h"
#include "server/scheduler/device_name.h"
#include "server/store/catalog.h"

namespace ballast::server {
namespace {

constexpr std::chrono::milliseconds kProgressInterval(100);
constexpr int kMaxWarnings = 200;

// The name of the field that is set in the spec's `kind`.
std::string KindOf(const v1::JobSpec& spec) {
  const auto* field = v1::JobSpec::descriptor()->FindFieldByNumber(spec.kind_case());
  return field == nullptr ? "" : std::string(field->name());
}

absl::Status CheckTimeout(std::string_view verb, absl::Duration spent, double asked_seconds,
                          absl::Duration allowed) {
  const bool is_own = asked_seconds > 0 && absl::Seconds(asked_seconds) <= allowed;
  const absl::Duration limit = is_own ? absl::Seconds(asked_seconds) : allowed;
  if (spent <= limit) return absl::OkStatus();
  return absl::DeadlineExceededError(absl::StrCat("the job ", verb, " for longer than ",
                                                  is_own ? "its" : "the daemon's", " timeout of ",
                                                  absl::FormatDuration(limit)));
}

}  // namespace

bool IsFinished(const v1::Job& job) { return job.has_end_time(); }

v1::Job NewJob(std::string id, std::string request_id, const v1::JobSpec& spec, absl::Time now) {
  v1::Job job;
  job.set_id(std::move(id));
  job.set_request_id(std::move(request_id));
  job.set_kind(KindOf(spec));
  job.set_state(v1::Job::QUEUED);
  job.set_phase(PhaseName(Phase::kQueue));
  *job.mutable_spec() = spec;
  *job.mutable_create_time() = ToTimestamp(now);
  return job;
}

void LogUris(std::string_view message, const std::string& job_id, const std::string& caller,
             const v1::JobSpec& spec) {
  const auto log = [&](const char* access, const std::string& uri) {
    if (uri.empty()) return;
    LogInfo(message, {{"job", job_id}, {"caller", caller}, {"access", access}, {"uri", uri}});
  };
  log("read", spec.input().uri());
  for (const v1::ModelSource* model :
       {&spec.predict().model(), &spec.evaluate().model(), &spec.explain().model(),
        &spec.export_().model(), &spec.scale().ranges()}) {
    log("read", model->uri());
  }
  log("write", spec.output().uri());
}

Job::Job(JobRecord record, Options job_options)
    : options_(std::move(job_options)),
      id_(record.job.id()),
      caller_(std::move(record.caller)),
      priority_(record.job.spec().priority()),
      crashes_(record.crashes),
      record_(std::move(record.job)),
      retained_(std::move(record.retained)),
      phase_start_(options_.clock()) {}

v1::Job Job::Snapshot() const {
  const std::lock_guard lock(mutex_);
  return Describe();
}

absl::Status Job::Watch(const std::function<absl::Status(const v1::Job&)>& send,
                        const std::function<absl::Status()>& poll) const {
  int64_t sent_version = -1;
  std::pair<double, double> sent_figures;
  std::chrono::steady_clock::time_point due;
  while (true) {
    RETURN_IF_ERROR(poll());
    std::unique_lock lock(mutex_);
    const bool changed =
        changed_.wait_for(lock, kProgressInterval, [&] { return version_ != sent_version; });
    RETURN_IF_ERROR(suspension_);
    const std::pair<double, double> figures = {progress_, gap_};
    const auto now = std::chrono::steady_clock::now();
    if (!changed && figures == sent_figures && now < due) continue;
    due = now + kHeartbeatInterval;
    sent_version = version_;
    sent_figures = figures;
    const v1::Job job = Describe();
    lock.unlock();
    RETURN_IF_ERROR(send(job));
    if (IsFinished(job)) return absl::OkStatus();
  }
}

absl::Status Job::CheckSucceeded() const {
  const std::lock_guard lock(mutex_);
  if (record_.state() == v1::Job::SUCCEEDED) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "job ", id(), " has no result: ",
      IsFinished(record_)
          ? record_.error().message()
          : "it is still " + absl::AsciiStrToLower(v1::Job::State_Name(record_.state()))));
}

RetainedData Job::retained() const {
  const std::lock_guard lock(mutex_);
  return retained_;
}

bool Job::finished() const {
  const std::lock_guard lock(mutex_);
  return IsFinished(record_);
}

bool Job::ExpiresBy(absl::Time time) const {
  const std::lock_guard lock(mutex_);
  return IsFinished(record_) && FromTimestamp(record_.expire_time()) <= time;
}

absl::Status Job::CheckDeadlines() const {
  const std::lock_guard lock(mutex_);
  if (IsFinished(record_)) return absl::OkStatus();
  absl::Duration waited;
  absl::Duration worked;
  const auto add = [&](std::string_view phase, absl::Duration time) {
    (phase == PhaseName(Phase::kQueue) ? waited : worked) += time;
  };
  for (const auto& [phase, seconds] : record_.phase_seconds()) add(phase, absl::Seconds(seconds));
  add(record_.phase(), options_.clock() - phase_start_);
  const v1::JobSpec& spec = record_.spec();
  RETURN_IF_ERROR(
      CheckTimeout("waited", waited, spec.queue_timeout_seconds(), options_.queue_timeout));
  return CheckTimeout("ran", worked, spec.run_timeout_seconds(), options_.run_timeout);
}

void Job::RequestStop(absl::Status reason) {
  {
    const std::lock_guard lock(mutex_);
    stop_reason_.Update(std::move(reason));
  }
  stop_.request_stop();
}

absl::Status Job::stop_reason() const {
  const std::lock_guard lock(mutex_);
  return stop_reason_;
}

void Job::DropResult() {
  RetainedData dropped;  // Its files go after the lock.
  const std::lock_guard lock(mutex_);
  dropped = std::exchange(retained_, RetainedData{.charge = retained_.charge});
}

void Job::Start() {
  const std::lock_guard lock(mutex_);
  record_.set_state(v1::Job::RUNNING);
  record_.set_attempts(record_.attempts() + 1);
  *record_.mutable_start_time() = ToTimestamp(options_.clock());
  Changed();
}

void Job::EnterPhase(Phase phase) {
  const std::lock_guard lock(mutex_);
  const absl::Time now = options_.clock();
  AddPhaseTime(now, record_);
  phase_start_ = now;
  record_.set_phase(PhaseName(phase));
  progress_ = 0;
  gap_ = kNoGap;
  Changed();
}

void Job::SetDevice(std::string_view device) {
  const std::lock_guard lock(mutex_);
  record_.set_device(device);
  Changed();
}

void Job::Warn(std::string_view message) {
  const std::string text = WireText(message);
  const std::lock_guard lock(mutex_);
  // A job that runs again says the same again.
  if (record_.warnings_size() > kMaxWarnings || std::ranges::count(record_.warnings(), text) > 0) {
    return;
  }
  record_.add_warnings(record_.warnings_size() < kMaxWarnings ? text
                                                              : "further warnings are left out");
  Changed();
}

v1::Job Job::FinalDescription(const absl::StatusOr<v1::Job>& outcome) const {
  const std::lock_guard lock(mutex_);
  const absl::Time now = options_.clock();
  v1::Job job = record_;
  AddPhaseTime(now, job);
  if (outcome.ok()) {
    // Only the input may have shown that the method is one with no default ratio.
    if (outcome->spec().oversample().method() == v1::OversampleOptions::MLSMOTE) {
      job.mutable_spec()->mutable_oversample()->clear_ratio();
    }
    // The default remedies depend on the input too, and merging would append to them.
    if (!outcome->spec().tune().remedies().empty()) {
      job.mutable_spec()->mutable_tune()->clear_remedies();
    }
    job.MergeFrom(*outcome);
    job.set_state(v1::Job::SUCCEEDED);
    job.set_progress(1);
    if (job.device().empty()) job.set_device(BackendName(kernels::Backend::kCpu));
  } else {
    const bool stopped = !stop_reason_.ok() && absl::IsCancelled(outcome.status());
    const absl::Status& error = stopped ? stop_reason_ : outcome.status();
    job.set_state(stopped && absl::IsCancelled(error) ? v1::Job::CANCELLED : v1::Job::FAILED);
    job.mutable_error()->set_code(error.raw_code());
    job.mutable_error()->set_message(WireText(error.message()));
    job.mutable_error()->set_phase(job.phase());
  }
  job.clear_phase();
  *job.mutable_end_time() = ToTimestamp(now);
  *job.mutable_expire_time() = ToTimestamp(now + options_.retention);
  return job;
}

void Job::Finish(v1::Job final_description, RetainedData retained) {
  std::unique_lock lock(mutex_);
  RetainedData input_files = std::move(retained_);
  lock.unlock();
  input_files = {};  // They are gone before anyone hears that it has finished.
  lock.lock();
  record_ = std::move(final_description);
  retained_ = std::move(retained);
  Changed();
}

void Job::Suspend(absl::Status reason) {
  const std::lock_guard lock(mutex_);
  suspension_ = std::move(reason);
  Changed();
}

v1::Job Job::Describe() const {
  v1::Job job = record_;
  if (!IsFinished(job)) {
    AddPhaseTime(options_.clock(), job);
    job.set_progress(std::clamp(progress_.load(), 0.0, 1.0));
    if (const double gap = gap_; std::isfinite(gap)) job.set_gap(gap);
  }
  return job;
}

void Job::AddPhaseTime(absl::Time now, v1::Job& job) const {
  (*job.mutable_phase_seconds())[job.phase()] +=
      std::max(absl::ToDoubleSeconds(now - phase_start_), 0.0);
}

void Job::Changed() {
  ++version_;
  changed_.notify_all();
}

}  // namespace ballast::server
