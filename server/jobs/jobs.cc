#include "server/jobs/jobs.h"

#include <malloc.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "arrow/memory_pool.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"

#include "base/exceptions.h"
#include "base/status_macros.h"
#include "server/jobs/job_runtime.h"

namespace ballast::server {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;
// A client accepts 4 MiB by default.
constexpr int64_t kMaxPageBytes = 3 * kMiB;
// Reading this much takes long enough to hide some of a GPU's start, and leaves memory to hand
// back.
constexpr int64_t kLargeInputBytes = 16 * kMiB;

size_t HashOf(const v1::JobSpec& spec) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);  // Maps have no order of their own.
    static_cast<void>(spec.SerializeToCodedStream(&coded));
  }
  return std::hash<std::string>()(bytes);
}

// Allocators keep what each thread has freed, and the next job may run on other threads.
void ReturnFreeMemory() {
  arrow::default_memory_pool()->ReleaseUnused();
  malloc_trim(0);
}

}  // namespace

Jobs::Jobs(const Options& options, Scheduler& scheduler, ThreadPool& pool, Metrics& metrics)
    : options_(options), scheduler_(scheduler), pool_(pool), metrics_(metrics) {
  for (int i = 0; i < options.workers; ++i) workers_.emplace_back([this] { Serve(); });
}

absl::StatusOr<v1::Job> Jobs::Submit(const v1::SubmitJobRequest& request, const TaskMaker& make) {
  const std::string& request_id = request.request_id();
  if (request_id.size() > kMaxRequestIdBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("request_id may have at most ", kMaxRequestIdBytes, " bytes"));
  }
  const size_t spec_hash = request_id.empty() ? 0 : HashOf(request.spec());
  std::unique_lock lock(mutex_);
  ASSIGN_OR_RETURN(std::shared_ptr<Job> job, Earlier(request_id, spec_hash));
  if (job != nullptr) return job->Snapshot();

  lock.unlock();  // Making a task looks at files, and may look at other jobs.
  ASSIGN_OR_RETURN(Work work, Prepare(request.spec(), make, NewId(), request_id));
  lock.lock();

  ASSIGN_OR_RETURN(job, Earlier(request_id, spec_hash));
  if (job != nullptr) return job->Snapshot();
  if (stopped_) return absl::UnavailableError("the daemon is shutting down");
  if (std::ssize(queue_) >= options_.max_queued) {
    return absl::UnavailableError(
        absl::StrCat("the queue is full, with ", queue_.size(), " jobs: try again later"));
  }
  job = jobs_.Add(work.job->id(), work.job);
  if (!request_id.empty()) by_request_id_[request_id] = {spec_hash, job};
  queue_.emplace(job->priority(), std::move(work));
  PublishCounts();
  wake_.notify_one();
  return job->Snapshot();
}

absl::StatusOr<v1::Job> Jobs::Validate(const v1::JobSpec& spec, const TaskMaker& make,
                                       const Progress& caller) {
  ASSIGN_OR_RETURN(Work work, Prepare(spec, make, "", ""));
  ASSIGN_OR_RETURN(Result result, Perform(work, &Task::Validate, caller));
  v1::Job job = work.job->Snapshot();
  job.MergeFrom(result.findings);
  job.clear_state();
  job.clear_phase();
  return job;
}

absl::StatusOr<std::shared_ptr<const Job>> Jobs::Find(std::string_view id) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Job>* job = jobs_.Find(id);
  if (job == nullptr) return NoSuch("job", id);
  return *job;
}

absl::StatusOr<v1::ListJobsResponse> Jobs::List(const v1::ListJobsRequest& request) {
  v1::ListJobsResponse page;
  int64_t bytes = 0;
  const auto take = [&](const std::shared_ptr<Job>& entry) {
    v1::Job job = entry->Snapshot();
    bytes += job.ByteSizeLong();
    if (bytes > kMaxPageBytes && !page.jobs().empty()) return false;
    *page.add_jobs() = std::move(job);
    return true;
  };
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(*page.mutable_next_page_token(),
                   jobs_.List(request.page_size(), request.page_token(), take));
  return page;
}

absl::StatusOr<v1::Job> Jobs::Cancel(std::string_view id) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Job>* job = jobs_.Find(id);
  if (job == nullptr) return NoSuch("job", id);
  Withdraw(**job, absl::CancelledError("the job was cancelled"));
  return (*job)->Snapshot();
}

absl::Status Jobs::Delete(std::string_view id) {
  std::shared_ptr<Job> job;  // Its result is freed after the lock.
  const std::lock_guard lock(mutex_);
  if (jobs_.Find(id) == nullptr) return NoSuch("job", id);
  job = jobs_.Remove(id);
  by_request_id_.erase(job->request_id());
  Withdraw(*job, absl::CancelledError("the job was deleted"));
  return absl::OkStatus();
}

void Jobs::Expire(absl::Time now) {
  std::vector<std::shared_ptr<Job>> expired;
  const std::lock_guard lock(mutex_);
  expired = jobs_.RemoveIf([&](const std::shared_ptr<Job>& job) { return job->ExpiresBy(now); });
  for (const std::shared_ptr<Job>& job : expired) by_request_id_.erase(job->request_id());
}

void Jobs::Stop() {
  {
    const absl::Status reason = absl::CancelledError("the daemon shut down");
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    while (!queue_.empty()) Withdraw(*queue_.begin()->second.job, reason);
    for (const std::shared_ptr<Job>& job : running_) job->RequestStop(reason);
  }
  wake_.notify_all();
  workers_.clear();
}

absl::StatusOr<Jobs::Work> Jobs::Prepare(const v1::JobSpec& spec, const TaskMaker& make,
                                         std::string id, const std::string& request_id) const {
  Work work;
  ASSIGN_OR_RETURN(work.device, DeviceName::Parse(spec.device()));
  RETURN_IF_ERROR(scheduler_.Check(work.device));
  ASSIGN_OR_RETURN(work.task, make(spec));
  work.job =
      std::make_shared<Job>(std::move(id), request_id, work.task->spec(), options_.retention);
  return work;
}

void Jobs::Serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return stopped_ || !queue_.empty(); });
    if (stopped_) return;
    Work work = std::move(queue_.extract(queue_.begin()).mapped());
    running_.push_back(work.job);
    work.job->Start();
    PublishCounts();
    lock.unlock();

    const bool is_large = work.task->input_bytes() >= kLargeInputBytes;
    if (!work.device.is_auto() || is_large) scheduler_.Warm(work.device);
    absl::StatusOr<Result> result = Perform(work, &Task::Run, Progress());
    if (result.ok() && result->rows != nullptr) result->rows = Keep(std::move(result->rows));

    lock.lock();
    std::erase(running_, work.job);
    PublishCounts();
    lock.unlock();
    Finish(*work.job, std::move(result));
    if (is_large) ReturnFreeMemory();
  }
}

absl::StatusOr<Result> Jobs::Perform(Work& work, absl::StatusOr<Result> (Task::*step)(Runtime&),
                                     const Progress& caller) {
  JobRuntime runtime(*work.job, scheduler_, pool_,
                     {.device = work.device,
                      .host_memory = std::max<int64_t>(options_.host_memory - kept_bytes_, 0),
                      .caller = caller});
  // The task, and so its hold on its inputs, is gone before anyone hears that it has finished.
  const std::unique_ptr<Task> task = std::move(work.task);
  try {
    return std::invoke(step, *task, runtime);
  } catch (...) {
    return ExceptionToStatus(std::current_exception());
  }
}

std::shared_ptr<const ResultRows> Jobs::Keep(std::shared_ptr<const ResultRows> rows) {
  const ResultRows* view = rows.get();
  kept_bytes_ += rows->memory_bytes;
  return {view, [this, owner = std::move(rows)](const ResultRows* kept) {
            kept_bytes_ -= kept->memory_bytes;
          }};
}

void Jobs::Finish(Job& job, absl::StatusOr<Result> result) {
  job.Finish(std::move(result), [&](const v1::Job& finished) {
    metrics_.CountJob(finished);
    LOG(INFO) << "job " << finished.id() << " (" << finished.kind() << ") "
              << v1::Job::State_Name(finished.state())
              << (finished.has_error() ? ": " + absl::Utf8SafeCEscape(finished.error().message())
                                       : " on " + finished.device());
  });
}

absl::StatusOr<std::shared_ptr<Job>> Jobs::Earlier(const std::string& request_id,
                                                   size_t spec_hash) {
  const auto found = by_request_id_.find(request_id);
  if (found == by_request_id_.end()) return nullptr;
  if (found->second.spec_hash == spec_hash) return found->second.job;
  return absl::AlreadyExistsError(absl::StrCat("request_id '", request_id, "' belongs to job ",
                                               found->second.job->id(), ", whose spec differs"));
}

void Jobs::Withdraw(Job& job, const absl::Status& reason) {
  job.RequestStop(reason);
  const auto queued = std::ranges::find_if(
      queue_, [&](const auto& entry) { return entry.second.job.get() == &job; });
  if (queued == queue_.end()) return;
  const std::shared_ptr<Job> held = queued->second.job;
  queue_.erase(queued);
  PublishCounts();
  Finish(job, reason);
}

void Jobs::PublishCounts() { metrics_.SetJobs(queue_.size(), running_.size()); }

}  // namespace ballast::server
