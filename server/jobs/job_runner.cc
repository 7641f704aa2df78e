#include "server/jobs/job_runner.h"

#include <exception>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/cancellation.h"
#include "base/exceptions.h"
#include "base/status_macros.h"
#include "base/version.h"
#include "server/jobs/free_memory.h"
#include "server/jobs/job_runtime.h"
#include "server/jobs/results/table_rows.h"
#include "server/log/log.h"
#include "server/store/catalog.h"

namespace ballast::server {
namespace {

// Reading this much takes long enough to hide some of a GPU's start, and leaves memory to hand
// back.
constexpr int64_t kLargeBytes = 16 * kMiB;
// Together, the jobs that are too small to count hold at most this part of the memory.
constexpr int64_t kUncountedDivisor = 16;

// A job that has had a device keeps to its back end, since another's arithmetic may differ.
DeviceName DeviceFor(const v1::Job& job) {
  DeviceName device = DeviceName::Parse(job.spec().device()).value_or(DeviceName());
  const std::string own = job.device().substr(0, job.device().find(','));
  if (device.is_auto()) device.backend = DeviceName::Parse(own).value_or(device).backend;
  return device;
}

void LogEnd(const std::string& caller, const v1::Job& job) {
  const absl::Duration time = FromTimestamp(job.end_time()) - FromTimestamp(job.create_time());
  LogInfo(absl::StrCat("job ", absl::AsciiStrToLower(v1::Job::State_Name(job.state()))),
          {{"job", job.id()},
           {"kind", job.kind()},
           {"caller", caller},
           {"device", job.device()},
           {"seconds", absl::StrCat(absl::ToDoubleSeconds(time))},
           {"error", job.error().message()}});
}

}  // namespace

JobRunner::JobRunner(const Options& options, const Dependencies& deps)
    : options_(options),
      deps_(deps),
      memory_({.capacity = options.host_memory,
               .small_bytes = options.host_memory / kUncountedDivisor / 2 / options.queue.workers,
               .reclaim = [this] { return cache_.DropOldest(); }}),
      queue_(options.queue) {}

void JobRunner::Start() {
  for (int i = 0; i < queue_.threads(); ++i) {
    workers_.emplace_back([this] {
      CrashMarker::InstallSignalStack();
      while (std::optional<QueuedJob> queued_job = queue_.Take(ReturnThreadsFreeMemory)) {
        RunAndRecord(*std::move(queued_job));
      }
    });
  }
}

void JobRunner::Enqueue(QueuedJob queued_job) {
  std::optional<QueuedJob> refused = queue_.Push(std::move(queued_job));
  if (!refused) return;
  {
    const std::lock_guard lock(mutex_);
    refused->job->RequestStop(halt_);
  }
  End(*std::move(refused), absl::CancelledError());
}

void JobRunner::Resume(QueuedJob queued_job) {
  const absl::Status device = deps_.scheduler.Check(DeviceFor(queued_job.job->Snapshot()));
  queued_job.lacks_device = !device.ok();
  if (queued_job.lacks_device) {
    queued_job.job->Warn(absl::StrCat("the job waits for the daemon to restart with its device: ",
                                      device.message()));
    LogWarning("job waits for an absent device",
               {{"job", queued_job.job->id()}, {"error", std::string(device.message())}});
  }
  Enqueue(std::move(queued_job));
}

void JobRunner::Withdraw(Job& job, const absl::Status& reason) {
  job.RequestStop(reason);
  if (std::optional<QueuedJob> queued_job = queue_.Withdraw(job))
    End(*std::move(queued_job), absl::CancelledError());
}

void JobRunner::Finish(Job& job, const absl::Status& error) {
  job.RequestStop(error);
  Record(job, error, {});
}

void JobRunner::Tick() {
  for (const std::shared_ptr<Job>& job : queue_.jobs()) {
    if (const absl::Status late = job->CheckDeadlines(); !late.ok()) Withdraw(*job, late);
  }
  if (cache_.Expire(options_.queue.clock()) >= kLargeBytes) ReturnFreeMemory();
  if (ticks_to_trim_ == 0 || !queue_.load().idle) return;
  if (--ticks_to_trim_ == 0) ReturnFreeMemory();
}

absl::Status JobRunner::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void JobRunner::Stop() {
  Halt(deps_.folder.durable()
           ? absl::UnavailableError("the daemon is shutting down; the job goes on once it restarts")
           : absl::CancelledError("the daemon shut down"));
  workers_.clear();
}

void JobRunner::RunAndRecord(QueuedJob queued_job) {
  Job& job = *queued_job.job;
  const auto save = [&] {
    if (!queued_job.rebuild) deps_.journal.SaveJob(job.Snapshot(), job.crashes()).IgnoreError();
  };
  const absl::Time start = options_.queue.clock();
  job.Start();
  save();
  if (!queued_job.rebuild) {
    LogInfo("job started", {{"job", job.id()}});
    LogUris("job opens", job.id(), job.caller(), job.Snapshot().spec());
  }
  auto reservation = std::make_shared<HostMemory::Reservation>(memory_, queued_job.is_quick);
  const DeviceName device = DeviceFor(job.Snapshot());
  JobRuntime runtime(job, deps_.scheduler, deps_.pool,
                     {.device = device,
                      .host_memory = options_.host_memory,
                      .reservation = reservation.get(),
                      .on_first_lease = save,
                      .is_quick = queued_job.is_quick});
  absl::StatusOr<v1::Job> outcome;
  RetainedData retained;
  try {
    outcome = [&]() -> absl::StatusOr<v1::Job> {
      ASSIGN_OR_RETURN(TaskResult result, Run(queued_job, device, runtime));
      ASSIGN_OR_RETURN(
          retained, StoreResult(queued_job, result, reservation, options_.queue.clock() - start));
      return std::move(result.job_fields);
    }();
  } catch (...) {
    outcome = ExceptionToStatus(std::current_exception());
  }
  const bool is_large = queued_job.task != nullptr && queued_job.task->input_bytes() >= kLargeBytes;
  queued_job.task.reset();
  queued_job.inputs.reset();
  reservation.reset();

  if (absl::IsDataLoss(outcome.status()) && runtime.may_have_used_gpu()) {
    FailDevice(outcome.status());
  }
  if (!outcome.ok() && runtime.refused_bytes() > 0) {
    queue_.Done(job);
    job.EnterPhase(Phase::kQueue);
    queued_job.least_memory = runtime.refused_bytes();
    Enqueue(std::move(queued_job));
  } else {
    End(std::move(queued_job), outcome, std::move(retained));
  }
  if (is_large) ReturnFreeMemory();
  TrimWhenIdle();
}

absl::StatusOr<TaskResult> JobRunner::Run(QueuedJob& queued_job, const DeviceName& device,
                                          JobRuntime& runtime) {
  if (queued_job.job->stop_token().stop_requested()) return absl::CancelledError();
  if (queued_job.task == nullptr) {
    const absl::StatusOr<v1::JobSpec> spec = deps_.journal.SubmittedSpec(queued_job.job->id());
    if (!spec.ok()) return queued_job.job->deleted() ? absl::CancelledError() : spec.status();
    queued_job.inputs =
        std::make_unique<JobInputs>(queued_job.job->caller(), queued_job.job->retained().files);
    ASSIGN_OR_RETURN(queued_job.task, deps_.make(*spec, *queued_job.inputs));
  }
  if (!device.is_auto() || queued_job.task->input_bytes() >= kLargeBytes)
    deps_.scheduler.Warm(device);
  RETURN_IF_ERROR(runtime.Hold(queued_job.least_memory));
  const CancellationScope scope(queued_job.job->stop_token());
  return queued_job.task->Run(runtime);
}

absl::StatusOr<RetainedData> JobRunner::StoreResult(const QueuedJob& queued_job,
                                                    const TaskResult& result,
                                                    const Reservation& reservation,
                                                    absl::Duration cost) {
  RetainedData retained;
  if (result.rows != nullptr && result.rows->table != nullptr) {
    ASSIGN_OR_RETURN(auto file,
                     StoreTable(*result.rows->table, deps_.folder, queued_job.job->caller()));
    retained.files[kTableRole] = {{.file = std::move(file)}};
    retained.release = Version();
  } else if (result.rows != nullptr) {
    if (queued_job.rebuild && result.rows->rows != queued_job.job->retained().rows) {
      return absl::InternalError("running the job again gave different rows");
    }
    retained = {queued_job.inputs->files_by_role(), result.rows->rows, std::string(Version()),
                options_.generator};
    // Their memory counts for as long as anyone holds them.
    const auto held =
        std::make_shared<std::pair<Reservation, RowCache::Rows>>(reservation, result.rows);
    const RowCache::Rows rows(held, result.rows.get());
    if (queued_job.rebuild) queued_job.rebuild->rows = rows;
    cache_.Put(queued_job.job->id(), rows, cost, options_.queue.clock());
    reservation->Keep(result.rows->memory_bytes);  // A job that this wakes can now reclaim them.
    const Job& owner = queued_job.rebuild ? *queued_job.rebuild->original : *queued_job.job;
    if (owner.deleted()) cache_.Drop(owner.id());
    while (memory_.reserved() > memory_.capacity() && cache_.DropOldest()) {
    }
  }
  if (result.model != nullptr) retained.files[kModelRole] = {{.file = result.model}};
  return retained;
}

void JobRunner::End(QueuedJob queued_job, const absl::StatusOr<v1::Job>& outcome,
                    RetainedData retained) {
  queued_job.task.reset();
  queued_job.inputs.reset();
  Job& job = *queued_job.job;
  if (const absl::Status reason = job.stop_reason(); !outcome.ok() && absl::IsUnavailable(reason)) {
    queue_.Done(job);
    job.Suspend(reason);
  } else if (queued_job.rebuild) {
    if (outcome.ok()) deps_.metrics.CountRebuild();
    queue_.Done(job);
    job.Finish(job.FinalDescription(outcome), {});
  } else {
    Record(job, outcome, std::move(retained));
  }
}

void JobRunner::Record(Job& job, const absl::StatusOr<v1::Job>& outcome, RetainedData retained) {
  v1::Job final_description = job.FinalDescription(outcome);
  if (const absl::Status status = deps_.journal.FinishJob(final_description, retained);
      !status.ok()) {
    // The next daemon will run it again, so it keeps its inputs. A result that might be lost is no
    // success, unless it has already been written to the caller's own file.
    if (outcome.ok() && !final_description.spec().has_output()) {
      final_description = job.FinalDescription(status);
      cache_.Drop(job.id());
      retained = {};
    }
    if (!deps_.journal.FinishJob(final_description, retained).ok())
      retained.files.merge(job.retained().files);
  }
  queue_.Done(job);  // No sooner, or a job that runs alone would share the next one's crash.
  retained.charge = std::make_shared<DiskCharge>(deps_.folder, job.caller(),
                                                 Journal::ExtraBytes(final_description));
  deps_.metrics.CountJob(final_description);
  LogEnd(job.caller(), final_description);
  job.Finish(std::move(final_description), std::move(retained));
}

void JobRunner::FailDevice(const absl::Status& error) {
  {
    const std::lock_guard lock(mutex_);
    failure_.Update(error);
  }
  deps_.crash_marker.Write(error.message());
  Halt(!deps_.folder.durable()
           ? error
           : absl::UnavailableError(
                 absl::StrCat("a GPU has failed, and the job goes on once the daemon restarts: ",
                              error.message())));
}

void JobRunner::Halt(const absl::Status& reason) {
  {
    const std::lock_guard lock(mutex_);
    halt_.Update(reason);
  }
  for (QueuedJob& queued_job : queue_.Close()) Enqueue(std::move(queued_job));  // Which ends it.
  for (const std::shared_ptr<Job>& job : queue_.jobs()) job->RequestStop(reason);
}

}  // namespace ballast::server
