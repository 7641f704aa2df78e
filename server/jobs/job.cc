#include "server/jobs/job.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

#include "base/status_macros.h"
#include "server/jobs/wire_text.h"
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

}  // namespace

bool IsFinished(const v1::Job& job) { return job.has_end_time(); }

Job::Job(std::string id, std::string request_id, const v1::JobSpec& spec, absl::Duration retention)
    : retention_(retention), priority_(spec.priority()) {
  record_.set_id(std::move(id));
  record_.set_request_id(std::move(request_id));
  record_.set_kind(KindOf(spec));
  record_.set_state(v1::Job::QUEUED);
  record_.set_phase(PhaseName(Phase::kQueue));
  *record_.mutable_spec() = spec;
  *record_.mutable_create_time() = ToTimestamp(absl::Now());
}

v1::Job Job::Snapshot() const {
  const std::lock_guard lock(mutex_);
  return Describe();
}

absl::Status Job::Watch(const std::function<absl::Status(const v1::Job&)>& send,
                        const std::function<absl::Status()>& poll) const {
  int64_t sent_version = -1;
  double sent_progress = 0;
  while (true) {
    RETURN_IF_ERROR(poll());
    std::unique_lock lock(mutex_);
    const bool changed =
        changed_.wait_for(lock, kProgressInterval, [&] { return version_ != sent_version; });
    if (!changed && progress_ == sent_progress) continue;
    sent_version = version_;
    sent_progress = progress_;
    const v1::Job job = Describe();
    lock.unlock();
    RETURN_IF_ERROR(send(job));
    if (IsFinished(job)) return absl::OkStatus();
  }
}

absl::StatusOr<std::shared_ptr<const ResultRows>> Job::rows() const {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(CheckSucceeded());
  if (rows_ != nullptr) return rows_;
  return absl::FailedPreconditionError(absl::StrCat(
      "job ", id(), " has no rows to read: ",
      model_ != nullptr ? "it made a model" : "it wrote them to " + record_.spec().output().uri()));
}

absl::StatusOr<std::shared_ptr<const StoredFile>> Job::model() const {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(CheckSucceeded());
  if (model_ != nullptr) return model_;
  return absl::FailedPreconditionError(
      absl::StrCat("job ", id(), " has no model: it is not a train job"));
}

bool Job::ExpiresBy(absl::Time time) const {
  const std::lock_guard lock(mutex_);
  return IsFinished(record_) && FromTimestamp(record_.expire_time()) <= time;
}

void Job::RequestStop(absl::Status reason) {
  {
    const std::lock_guard lock(mutex_);
    stop_reason_.Update(std::move(reason));
  }
  stop_.request_stop();
}

void Job::Start() {
  const std::lock_guard lock(mutex_);
  record_.set_state(v1::Job::RUNNING);
  *record_.mutable_start_time() = ToTimestamp(absl::Now());
  Changed();
}

void Job::EnterPhase(Phase phase) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  AddPhaseTime(now, record_);
  phase_start_ = now;
  record_.set_phase(PhaseName(phase));
  progress_ = 0;
  Changed();
}

void Job::SetDevice(std::string_view device) {
  const std::lock_guard lock(mutex_);
  record_.set_device(device);
  Changed();
}

void Job::Warn(std::string_view message) {
  const std::lock_guard lock(mutex_);
  if (record_.warnings_size() > kMaxWarnings) return;
  record_.add_warnings(record_.warnings_size() < kMaxWarnings ? WireText(message)
                                                              : "further warnings are left out");
  Changed();
}

void Job::Finish(absl::StatusOr<Result> result, const Observer& observer) {
  const std::lock_guard lock(mutex_);
  AddPhaseTime(Clock::now(), record_);
  if (result.ok()) {
    record_.MergeFrom(result->findings);
    record_.set_state(v1::Job::SUCCEEDED);
    record_.set_progress(1);
    if (record_.device().empty()) record_.set_device(BackendName(kernels::Backend::kCpu));
    rows_ = std::move(result->rows);
    model_ = std::move(result->model);
  } else {
    RecordError(result.status());
  }
  record_.clear_phase();
  const absl::Time now = absl::Now();
  *record_.mutable_end_time() = ToTimestamp(now);
  *record_.mutable_expire_time() = ToTimestamp(now + retention_);
  observer(record_);
  Changed();
}

v1::Job Job::Describe() const {
  v1::Job job = record_;
  if (!IsFinished(job)) {
    AddPhaseTime(Clock::now(), job);
    job.set_progress(std::clamp(progress_.load(), 0.0, 1.0));
  }
  return job;
}

void Job::AddPhaseTime(Clock::time_point now, v1::Job& job) const {
  (*job.mutable_phase_seconds())[job.phase()] +=
      std::chrono::duration<double>(now - phase_start_).count();
}

void Job::RecordError(const absl::Status& error) {
  const bool stopped = !stop_reason_.ok() && absl::IsCancelled(error);
  record_.set_state(stopped ? v1::Job::CANCELLED : v1::Job::FAILED);
  v1::JobError& record = *record_.mutable_error();
  record.set_code(error.raw_code());
  record.set_message(WireText((stopped ? stop_reason_ : error).message()));
  record.set_phase(record_.phase());
}

absl::Status Job::CheckSucceeded() const {
  if (record_.state() == v1::Job::SUCCEEDED) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "job ", id(), " has no result: ",
      IsFinished(record_)
          ? record_.error().message()
          : "it is still " + absl::AsciiStrToLower(v1::Job::State_Name(record_.state()))));
}

void Job::Changed() {
  ++version_;
  changed_.notify_all();
}

}  // namespace ballast::server
