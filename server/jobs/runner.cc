#include "server/jobs/runner.h"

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
#include "server/jobs/table_rows.h"
#include "server/jobs/uri_log.h"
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
  if (device.is_auto()) device.backend = DeviceName::Parse(job.device()).value_or(device).backend;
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

Runner::Runner(const Options& options, const Parts& parts)
    : options_(options),
      parts_(parts),
      memory_({.capacity = options.host_memory,
               .small_bytes = options.host_memory / kUncountedDivisor / 2 / options.queue.workers,
               .reclaim = [this] { return cache_.DropOldest(); }}),
      queue_(options.queue) {}

void Runner::Start() {
  for (int i = 0; i < queue_.threads(); ++i) {
    workers_.emplace_back([this] {
      CrashNote::GuardThread();
      while (std::optional<Work> work = queue_.Take(ReturnThreadsFreeMemory)) {
        Perform(*std::move(work));
      }
    });
  }
}

void Runner::Enqueue(Work work) {
  std::optional<Work> refused = queue_.Push(std::move(work));
  if (!refused) return;
  {
    const std::lock_guard lock(mutex_);
    refused->job->RequestStop(halt_);
  }
  End(*std::move(refused), absl::CancelledError());
}

void Runner::Resume(Work work) {
  const absl::Status device = parts_.scheduler.Check(DeviceFor(work.job->Snapshot()));
  work.is_parked = !device.ok();
  if (work.is_parked) {
    work.job->Warn(absl::StrCat("the job waits for the daemon to restart with its device: ",
                                device.message()));
    LogWarning("job waits for an absent device",
               {{"job", work.job->id()}, {"error", std::string(device.message())}});
  }
  Enqueue(std::move(work));
}

void Runner::Withdraw(Job& job, const absl::Status& reason) {
  job.RequestStop(reason);
  if (std::optional<Work> work = queue_.Withdraw(job))
    End(*std::move(work), absl::CancelledError());
}

void Runner::Finish(Job& job, const absl::Status& error) {
  job.RequestStop(error);
  Record(job, error, {});
}

void Runner::Tick() {
  for (const std::shared_ptr<Job>& job : queue_.jobs()) {
    if (const absl::Status late = job->CheckDeadlines(); !late.ok()) Withdraw(*job, late);
  }
  if (cache_.Expire(options_.queue.clock()) >= kLargeBytes) ReturnFreeMemory();
  if (ticks_to_trim_ == 0 || !queue_.load().idle) return;
  if (--ticks_to_trim_ == 0) ReturnFreeMemory();
}

absl::Status Runner::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Runner::Stop() {
  Halt(parts_.folder.durable()
           ? absl::UnavailableError("the daemon is shutting down; the job goes on once it restarts")
           : absl::CancelledError("the daemon shut down"));
  workers_.clear();
}

void Runner::Perform(Work work) {
  Job& job = *work.job;
  const auto save = [&] {
    if (!work.rebuild) parts_.journal.SaveJob(job.Snapshot(), job.crashes()).IgnoreError();
  };
  const absl::Time start = options_.queue.clock();
  job.Start();
  save();
  if (!work.rebuild) {
    LogInfo("job started", {{"job", job.id()}});
    LogUris("job opens", job.id(), job.caller(), job.Snapshot().spec());
  }
  auto reservation = std::make_shared<HostMemory::Reservation>(memory_, work.is_quick);
  const DeviceName device = DeviceFor(job.Snapshot());
  JobRuntime runtime(job, parts_.scheduler, parts_.pool,
                     {.device = device,
                      .host_memory = options_.host_memory,
                      .reservation = reservation.get(),
                      .on_first_lease = save,
                      .is_quick = work.is_quick});
  absl::StatusOr<v1::Job> findings;
  Kept kept;
  try {
    findings = [&]() -> absl::StatusOr<v1::Job> {
      ASSIGN_OR_RETURN(Result result, Run(work, device, runtime));
      ASSIGN_OR_RETURN(kept, Keep(work, result, reservation, options_.queue.clock() - start));
      return std::move(result.job_fields);
    }();
  } catch (...) {
    findings = ExceptionToStatus(std::current_exception());
  }
  const bool is_large = work.task != nullptr && work.task->input_bytes() >= kLargeBytes;
  work.task.reset();
  work.sources.reset();
  reservation.reset();

  if (absl::IsDataLoss(findings.status()) && runtime.may_have_used_gpu()) {
    FailDevice(findings.status());
  }
  if (!findings.ok() && runtime.refused_bytes() > 0) {
    queue_.Done(job);
    job.EnterPhase(Phase::kQueue);
    work.least_memory = runtime.refused_bytes();
    Enqueue(std::move(work));
  } else {
    End(std::move(work), findings, std::move(kept));
  }
  if (is_large) ReturnFreeMemory();
  TrimWhenIdle();
}

absl::StatusOr<Result> Runner::Run(Work& work, const DeviceName& device, JobRuntime& runtime) {
  if (work.job->stop_token().stop_requested()) return absl::CancelledError();
  if (work.task == nullptr) {
    const absl::StatusOr<v1::JobSpec> spec = parts_.journal.SubmittedSpec(work.job->id());
    if (!spec.ok()) return work.job->forgotten() ? absl::CancelledError() : spec.status();
    work.sources = std::make_unique<Sources>(work.job->caller(), work.job->kept().files);
    ASSIGN_OR_RETURN(work.task, parts_.make(*spec, *work.sources));
  }
  if (!device.is_auto() || work.task->input_bytes() >= kLargeBytes) parts_.scheduler.Warm(device);
  RETURN_IF_ERROR(runtime.Hold(work.least_memory));
  const CancellationScope scope(work.job->stop_token());
  return work.task->Run(runtime);
}

absl::StatusOr<Kept> Runner::Keep(const Work& work, const Result& result,
                                  const Reservation& reservation, absl::Duration cost) {
  Kept kept;
  if (result.rows != nullptr && result.rows->table != nullptr) {
    ASSIGN_OR_RETURN(auto file, StoreTable(*result.rows->table, parts_.folder, work.job->caller()));
    kept.files[kTableHolding] = {{.file = std::move(file)}};
    kept.release = Version();
  } else if (result.rows != nullptr) {
    if (work.rebuild && result.rows->rows != work.job->kept().rows) {
      return absl::InternalError("running the job again gave other rows");
    }
    kept = {work.sources->holdings(), result.rows->rows, std::string(Version()),
            options_.generator};
    // Their memory counts for as long as anyone holds them.
    const auto held =
        std::make_shared<std::pair<Reservation, RowCache::Rows>>(reservation, result.rows);
    const RowCache::Rows rows(held, result.rows.get());
    if (work.rebuild) work.rebuild->rows = rows;
    cache_.Put(work.job->id(), rows, cost, options_.queue.clock());
    reservation->Keep(result.rows->memory_bytes);  // A job that this wakes can now reclaim them.
    const Job& owner = work.rebuild ? *work.rebuild->original : *work.job;
    if (owner.forgotten()) cache_.Drop(owner.id());
    while (memory_.reserved() > memory_.capacity() && cache_.DropOldest()) {
    }
  }
  if (result.model != nullptr) kept.files[kModelHolding] = {{.file = result.model}};
  return kept;
}

void Runner::End(Work work, const absl::StatusOr<v1::Job>& findings, Kept kept) {
  work.task.reset();
  work.sources.reset();
  Job& job = *work.job;
  if (const absl::Status reason = job.stop_reason();
      !findings.ok() && absl::IsUnavailable(reason)) {
    queue_.Done(job);
    job.Suspend(reason);
  } else if (work.rebuild) {
    if (findings.ok()) parts_.metrics.CountRebuild();
    queue_.Done(job);
    job.Finish(job.Ending(findings), {});
  } else {
    Record(job, findings, std::move(kept));
  }
}

void Runner::Record(Job& job, const absl::StatusOr<v1::Job>& findings, Kept kept) {
  v1::Job ending = job.Ending(findings);
  if (const absl::Status status = parts_.journal.FinishJob(ending, kept); !status.ok()) {
    // The next daemon will run it again, so it keeps its inputs. A result that might be lost is no
    // success, unless it has already been written to the caller's own file.
    if (findings.ok() && !ending.spec().has_output()) {
      ending = job.Ending(status);
      cache_.Drop(job.id());
      kept = {};
    }
    if (!parts_.journal.FinishJob(ending, kept).ok()) kept.files.merge(job.kept().files);
  }
  queue_.Done(job);  // No sooner, or a job that runs alone would share the next one's crash.
  kept.charge =
      std::make_shared<DiskCharge>(parts_.folder, job.caller(), Journal::ExtraBytes(ending));
  parts_.metrics.CountJob(ending);
  LogEnd(job.caller(), ending);
  job.Finish(std::move(ending), std::move(kept));
}

void Runner::FailDevice(const absl::Status& error) {
  {
    const std::lock_guard lock(mutex_);
    failure_.Update(error);
  }
  parts_.crash_note.Write(error.message());
  Halt(!parts_.folder.durable()
           ? error
           : absl::UnavailableError(
                 absl::StrCat("a GPU has failed, and the job goes on once the daemon restarts: ",
                              error.message())));
}

void Runner::Halt(const absl::Status& reason) {
  {
    const std::lock_guard lock(mutex_);
    halt_.Update(reason);
  }
  for (Work& work : queue_.Close()) Enqueue(std::move(work));  // Which ends it.
  for (const std::shared_ptr<Job>& job : queue_.jobs()) job->RequestStop(reason);
}

}  // namespace ballast::server
