#include "server/jobs/job_manager.h"

#include <chrono>
#include <cmath>

#include "absl/cleanup/cleanup.h"
#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"

#include "base/status_macros.h"
#include "server/convert/wire_text.h"
#include "server/jobs/job_runtime.h"
#include "server/log/log.h"

namespace ballast::server {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;
// The first crash may be another job's doing. The rest happen while the job runs alone.
constexpr int kMaxCrashes = 3;
// A client accepts 4 MiB by default.
constexpr int64_t kMaxPageBytes = 3 * kMiB;
constexpr std::chrono::milliseconds kPollInterval(100);
// A larger spec waits in the journal alone, so that a full queue holds little memory.
constexpr int64_t kMaxQueuedSpecBytes = kMiB / 16;

// The same in every release: a size and a checksum.
int64_t HashOf(const v1::JobSpec& spec) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);  // Maps have no order of their own.
    static_cast<void>(spec.SerializeToCodedStream(&coded));
  }
  return (std::ssize(bytes) << 32) + static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
}

absl::Status CheckScheduling(const v1::JobSpec& spec) {
  if (spec.priority() < -JobManager::kMaxPriority || spec.priority() > JobManager::kMaxPriority) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the priority must be from ", -JobManager::kMaxPriority, " to ", JobManager::kMaxPriority));
  }
  for (const double seconds : {spec.queue_timeout_seconds(), spec.run_timeout_seconds()}) {
    if (std::isfinite(seconds) && seconds >= 0) continue;
    return absl::InvalidArgumentError("a timeout must be a number of seconds, or 0 for none");
  }
  return absl::OkStatus();
}

void LogAdminAction(std::string_view action, const std::string& caller, const Job& job) {
  if (job.caller() == caller) return;
  LogInfo(absl::StrCat("job ", action, " by an administrator"),
          {{"job", job.id()}, {"caller", caller}, {"owner", job.caller()}});
}

void LimitPriority(int most, v1::Job& job) {
  if (job.spec().priority() <= most) return;
  job.add_warnings(absl::StrCat("the priority is ", most, ", not ", job.spec().priority(),
                                ": the daemon's --max-priority allows this caller no more"));
  job.mutable_spec()->set_priority(most);
}

// Prepares the record of a job that the previous daemon left unfinished to be queued again, or
// returns the error that it must end with. `crash` is the cause of that daemon's crash, if any.
absl::Status PrepareToRequeue(JobRecord& record, std::string_view crash) {
  v1::Job& job = record.job;
  const bool crashed = job.state() == v1::Job::RUNNING && !crash.empty();
  job.set_state(v1::Job::QUEUED);
  job.set_phase(PhaseName(Phase::kQueue));
  job.clear_phase_seconds();
  job.clear_progress();
  job.clear_gap();
  job.clear_start_time();
  if (record.cancelled) return absl::CancelledError("the job was cancelled");
  if (!crashed) return absl::OkStatus();
  if (++record.crashes >= kMaxCrashes) {
    return absl::AbortedError(absl::StrCat("the daemon went down ", record.crashes,
                                           " times while running this job, even alone: ", crash));
  }
  job.add_warnings(WireText(absl::StrCat("the daemon went down during attempt ", job.attempts(),
                                         ", so the job ran again, alone: ", crash)));
  return absl::OkStatus();
}

}  // namespace

JobManager::JobManager(const Options& options, const JobRunner::Dependencies& deps,
                       DatasetStore& datasets)
    : options_(options),
      deps_(deps),
      datasets_(datasets),
      runner_(options.runner, deps),
      results_(runner_, deps.pool, options.job_options.clock, options.runner.generator) {}

absl::Status JobManager::Recover() {
  ASSIGN_OR_RETURN(std::vector<JobRecord> records, deps_.journal.LoadJobs());
  const std::string& crash = deps_.crash_marker.previous();
  if (!crash.empty()) LogError("the last daemon went down", {{"crash", crash}});
  for (JobRecord& record : records) {
    record.job.set_caller(record.caller);
    const bool was_running = record.job.state() == v1::Job::RUNNING;
    const absl::Status requeued =
        IsFinished(record.job) ? absl::OkStatus() : PrepareToRequeue(record, crash);
    if (was_running) {
      deps_.metrics.CountInterruption(!crash.empty());
      LogWarning("job was interrupted", {{"job", record.job.id()}, {"crash", crash}});
      if (requeued.ok()) deps_.journal.SaveJob(record.job, record.crashes).IgnoreError();
    }
    auto charge = std::make_shared<DiskCharge>(deps_.folder, record.caller,
                                               Journal::kRecordBytes + record.spec_bytes);
    record.retained.charge =
        std::make_shared<DiskCharge>(deps_.folder, record.caller, Journal::ExtraBytes(record.job));
    const bool is_small =
        !record.job.spec().input().has_uri() &&
        record.spec_bytes + BytesOf(record.retained.files) <= QueuedJob::kSmallInputBytes;
    const std::shared_ptr<Job> job = Add(std::move(record), std::move(charge));
    if (!requeued.ok()) runner_.Finish(*job, requeued);
    if (!job->finished()) runner_.Resume({.job = job, .is_small = is_small});
  }
  deps_.crash_marker.Clear();
  return absl::OkStatus();
}

absl::StatusOr<v1::Job> JobManager::Submit(const std::string& caller,
                                           const v1::SubmitJobRequest& request) {
  const RequestKey key = {caller, request.request_id()};
  if (key.second.size() > kMaxRequestIdBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("request_id may have at most ", kMaxRequestIdBytes, " bytes"));
  }
  JobRecord record{.caller = caller,
                   .spec_hash = key.second.empty() ? 0 : HashOf(request.spec()),
                   .spec_bytes = static_cast<int64_t>(request.spec().ByteSizeLong())};
  ASSIGN_OR_RETURN(std::shared_ptr<Job> job, Earlier(key, record.spec_hash));
  if (job != nullptr) return job->Snapshot();
  ASSIGN_OR_RETURN(QueuedJob queued_job, Prepare(caller, request.spec()));

  const std::lock_guard lock(submit_mutex_);
  ASSIGN_OR_RETURN(job, Earlier(key, record.spec_hash));
  if (job != nullptr) return job->Snapshot();
  auto charge = std::make_shared<DiskCharge>(deps_.folder, caller);
  RETURN_IF_ERROR(Admit(caller));
  RETURN_IF_ERROR(charge->Add(Journal::kRecordBytes + record.spec_bytes));
  const std::string id =
      options_.advertised.empty() ? NewId() : NewId() + '@' + options_.advertised;
  record.job = NewJob(id, key.second, queued_job.task->spec(), options_.job_options.clock());
  record.job.set_caller(caller);
  if (!options_.administrators.Include(caller)) LimitPriority(options_.max_priority, record.job);
  record.retained.files = queued_job.inputs->files_by_role();
  RETURN_IF_ERROR(deps_.journal.AddJob(record, request.spec()));
  LogInfo("job queued",
          {{"job", record.job.id()}, {"kind", record.job.kind()}, {"caller", caller}});

  if (record.spec_bytes > kMaxQueuedSpecBytes) queued_job.task.reset();
  v1::Job queued = record.job;
  queued_job.job = Add(std::move(record), std::move(charge));
  runner_.Enqueue(std::move(queued_job));
  return queued;
}

absl::StatusOr<v1::Job> JobManager::Validate(const std::string& caller, const v1::JobSpec& spec,
                                             const Progress& progress) {
  while (!validations_.try_acquire_for(kPollInterval)) RETURN_IF_ERROR(progress.Report(0));
  const absl::Cleanup leave = [this] { validations_.release(); };
  RETURN_IF_ERROR(CheckAccepting());
  if (runner_.queue().load().has_job_to_run_alone) {
    return absl::UnavailableError(
        "after a crash, the daemon is running a job alone: try again later");
  }
  ASSIGN_OR_RETURN(const QueuedJob queued_job, Prepare(caller, spec));
  LogUris("validation opens", "", caller, queued_job.task->spec());
  Job scratch({.caller = caller,
               .job = NewJob("", "", queued_job.task->spec(), options_.job_options.clock())},
              options_.job_options);
  const Progress in_time([&](double fraction) {
    RETURN_IF_ERROR(scratch.CheckDeadlines());
    return progress.Report(fraction);
  });
  JobRuntime runtime(scratch, deps_.scheduler, deps_.pool,
                     {.host_memory = options_.runner.host_memory, .caller = in_time});
  ASSIGN_OR_RETURN(const TaskResult result, queued_job.task->Validate(runtime));
  v1::Job job = scratch.Snapshot();
  job.MergeFrom(result.job_fields);
  job.clear_state();
  job.clear_phase();
  return job;
}

absl::StatusOr<std::shared_ptr<Job>> JobManager::Find(const std::string& caller,
                                                      std::string_view id) {
  const std::lock_guard lock(mutex_);
  return Lookup(caller, id, /*to_manage=*/false);
}

absl::StatusOr<std::shared_ptr<Job>> JobManager::FindToManage(const std::string& caller,
                                                              std::string_view id) {
  const std::lock_guard lock(mutex_);
  return Lookup(caller, id, /*to_manage=*/true);
}

absl::StatusOr<v1::ListJobsResponse> JobManager::List(const std::string& caller,
                                                      const v1::ListJobsRequest& request) {
  v1::ListJobsResponse page;
  int64_t bytes = 0;
  const auto is_visible = [&](const Entry& entry) {
    return options_.administrators.MayManage(caller, entry.job->caller());
  };
  const auto take = [&](const Entry& entry) {
    v1::Job job = entry.job->Snapshot();
    job.clear_report();
    bytes += job.ByteSizeLong();
    if (bytes > kMaxPageBytes && !page.jobs().empty()) return false;
    *page.add_jobs() = std::move(job);
    return true;
  };
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(*page.mutable_next_page_token(),
                   jobs_.List(request.page_size(), request.page_token(), is_visible, take));
  return page;
}

absl::StatusOr<v1::Job> JobManager::Cancel(const std::string& caller, std::string_view id) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Job> job, FindToManage(caller, id));
  LogAdminAction("cancelled", caller, *job);
  runner_.Withdraw(*job, absl::CancelledError("the job was cancelled"));
  if (!job->finished()) deps_.journal.MarkCancelled(job->id()).IgnoreError();
  return job->Snapshot();
}

absl::Status JobManager::Delete(const std::string& caller, std::string_view id) {
  std::unique_lock lock(mutex_);
  {
    ASSIGN_OR_RETURN(const std::shared_ptr<Job> job, Lookup(caller, id, /*to_manage=*/true));
    LogAdminAction("deleted", caller, *job);
  }
  Discard({jobs_.Remove(id)}, lock);
  return absl::OkStatus();
}

absl::Status JobManager::DeleteResult(const std::string& caller, std::string_view id) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Job> job, FindToManage(caller, id));
  if (!job->finished()) {
    return absl::FailedPreconditionError(
        absl::StrCat("job ", id, " has no result to delete: it has not finished"));
  }
  LogAdminAction("result deleted", caller, *job);
  RETURN_IF_ERROR(deps_.journal.FinishJob(job->Snapshot(), {}));
  job->DropResult();
  results_.Forget(*job);
  return absl::OkStatus();
}

void JobManager::Expire(absl::Time now) {
  std::unique_lock lock(mutex_);
  Discard(jobs_.RemoveIf([&](const Entry& entry) { return entry.job->ExpiresBy(now); }), lock);
}

void JobManager::Drain() {
  draining_ = true;
  if (deps_.folder.durable()) runner_.queue().Pause();
}

absl::Status JobManager::CheckAccepting() const {
  if (!runner_.failure().ok()) return absl::UnavailableError("a GPU has failed; the daemon exits");
  return draining_ ? absl::UnavailableError("the daemon is shutting down") : absl::OkStatus();
}

absl::Status JobManager::NoSuchJob(std::string_view id) const {
  const size_t at = id.find('@');
  if (at == std::string_view::npos || id.substr(at + 1) == options_.advertised) {
    return NoSuch("job", id);
  }
  return absl::NotFoundError(
      absl::StrCat("the job '", id, "' is not this daemon's: ask the one at ", id.substr(at + 1)));
}

absl::StatusOr<std::shared_ptr<Job>> JobManager::Lookup(const std::string& caller,
                                                        std::string_view id, bool to_manage) {
  const Entry* entry = jobs_.Find(id);
  if (entry == nullptr) return NoSuchJob(id);
  if (entry->job->caller() == caller) return entry->job;
  if (options_.administrators.Include(caller)) {
    if (to_manage) return entry->job;
    return absl::PermissionDeniedError(absl::StrCat(
        "job ", id,
        " is another caller's: an administrator may remove it, but not read its result"));
  }
  LogRefusal({{"caller", caller}, {"job", std::string(id)}, {"error", "it is another caller's"}});
  return NoSuchJob(id);
}

absl::StatusOr<QueuedJob> JobManager::Prepare(const std::string& caller, const v1::JobSpec& spec) {
  RETURN_IF_ERROR(CheckScheduling(spec));
  ASSIGN_OR_RETURN(const DeviceName device, DeviceName::Parse(spec.device()));
  RETURN_IF_ERROR(deps_.scheduler.Check(device));
  const auto dataset = [this, caller](std::string_view id) { return datasets_.Parts(caller, id); };
  const auto model = [this, caller](std::string_view id) -> absl::StatusOr<JobInputs::Files> {
    ASSIGN_OR_RETURN(const std::shared_ptr<Job> job, Find(caller, id));
    ASSIGN_OR_RETURN(std::shared_ptr<const StoredFile> file, ResultStore::Model(*job));
    return JobInputs::Files{{"the model of job " + job->id(), std::move(file)}};
  };
  QueuedJob queued_job{.inputs = std::make_unique<JobInputs>(caller, dataset, model)};
  ASSIGN_OR_RETURN(queued_job.task, deps_.make(spec, *queued_job.inputs));
  queued_job.is_small = queued_job.task->input_bytes() <= QueuedJob::kSmallInputBytes;
  queued_job.is_quick = (spec.has_predict() || spec.has_inspect()) &&
                        queued_job.task->input_bytes() <= QueuedJob::kQuickInputBytes;
  return queued_job;
}

absl::Status JobManager::Admit(const std::string& caller) {
  absl::Status status = CheckAccepting();
  if (!status.ok()) {
    deps_.metrics.CountRefusal(Metrics::Refusal::kDraining);
  } else if (!runner_.queue().HasRoom(caller)) {
    deps_.metrics.CountRefusal(Metrics::Refusal::kQueueFull);
    status = absl::UnavailableError(absl::StrCat(
        "the queue is full, with ", options_.runner.queue.max_queued, " jobs: try again later"));
  }
  return status;
}

absl::StatusOr<std::shared_ptr<Job>> JobManager::Earlier(const RequestKey& key, int64_t spec_hash) {
  const std::lock_guard lock(mutex_);
  const auto found = by_request_id_.find(key);
  if (found == by_request_id_.end()) return nullptr;
  const Entry& entry = *jobs_.Find(found->second);
  if (entry.spec_hash == spec_hash) return entry.job;
  return absl::AlreadyExistsError(absl::StrCat("request_id '", key.second, "' belongs to job ",
                                               found->second, ", whose spec differs"));
}

std::shared_ptr<Job> JobManager::Add(JobRecord record, std::shared_ptr<DiskCharge> charge) {
  Entry entry{.request_id = record.job.request_id(),
              .spec_hash = record.spec_hash,
              .charge = std::move(charge)};
  const absl::Time created = FromTimestamp(record.job.create_time());
  const auto job = entry.job = std::make_shared<Job>(std::move(record), options_.job_options);
  const std::lock_guard lock(mutex_);
  if (!entry.request_id.empty()) by_request_id_[{job->caller(), entry.request_id}] = job->id();
  jobs_.Add(job->id(), created, std::move(entry));
  return job;
}

void JobManager::Discard(const std::vector<Entry>& entries, std::unique_lock<std::mutex>& lock) {
  std::vector<std::string> ids;
  for (const Entry& entry : entries) {
    by_request_id_.erase({entry.job->caller(), entry.request_id});
    entry.job->MarkDeleted();
    entry.job->RequestStop(absl::CancelledError("the job was deleted"));
    ids.push_back(entry.job->id());
  }
  lock.unlock();
  // If the disk is too full even for that, their files had better go all the same.
  deps_.journal.Remove(ids).IgnoreError();
  for (const Entry& entry : entries) {
    runner_.Withdraw(*entry.job, entry.job->stop_reason());
    results_.Forget(*entry.job);
  }
}

}  // namespace ballast::server
