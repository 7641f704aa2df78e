#include "server/jobs/results/result_store.h"

#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/version.h"
#include "server/jobs/results/releasable_rows.h"
#include "server/jobs/results/table_rows.h"

namespace ballast::server {
namespace {

std::shared_ptr<const StoredFile> FileOf(const RetainedData& retained, std::string_view role) {
  const auto found = retained.files.find(role);
  return found == retained.files.end() ? nullptr : found->second.front().file;
}

absl::Status NoRows(const Job& job, const RetainedData& retained) {
  std::string reason =
      "it kept none, or they were deleted, as a command does once it has saved them";
  if (const v1::JobSpec spec = job.Snapshot().spec(); retained.files.contains(kModelRole)) {
    reason = "it made a model";
  } else if (spec.has_output()) {
    reason = "it wrote them to " + spec.output().uri();
  }
  return absl::FailedPreconditionError(
      absl::StrCat("job ", job.id(), " has no rows to read: ", reason));
}

// A job of the same id that no caller sees. A reader is waiting, so it goes first, with no timeout.
std::shared_ptr<Job> RunAgain(const Job& job, const Clock& clock) {
  const v1::Job original = job.Snapshot();
  v1::JobSpec spec;
  spec.set_device(original.spec().device());
  spec.set_priority(std::numeric_limits<int32_t>::max());
  JobRecord record{.caller = job.caller(),
                   .job = NewJob(job.id(), "", spec, clock()),
                   .retained = job.retained()};
  record.job.set_device(original.device());
  return std::make_shared<Job>(std::move(record), Job::Options{.clock = clock});
}

}  // namespace

absl::StatusOr<std::shared_ptr<const StoredFile>> ResultStore::Model(const Job& job) {
  RETURN_IF_ERROR(job.CheckSucceeded());
  if (auto file = FileOf(job.retained(), kModelRole)) {
    RETURN_IF_ERROR(file->Verify());
    return file;
  }
  return absl::FailedPreconditionError(
      absl::StrCat("job ", job.id(), " has no model: it made none, or it was deleted"));
}

absl::StatusOr<std::shared_ptr<const ResultRows>> ResultStore::Rows(
    const std::shared_ptr<const Job>& job, bool same_bytes,
    const std::function<absl::Status()>& poll) {
  RETURN_IF_ERROR(job->CheckSucceeded());
  const RetainedData retained = job->retained();
  const auto made_by_other = [&](std::string_view remedy) {
    return absl::FailedPreconditionError(absl::StrCat("the rows of job ", job->id(),
                                                      " were made by release ", retained.release,
                                                      ", and this is ", Version(), ": ", remedy));
  };
  if (retained.rows >= 0 && retained.generator != generator_)
    return made_by_other("submit the job again");
  if (same_bytes && !retained.release.empty() && retained.release != Version()) {
    return made_by_other("download them from the start");
  }
  const auto table_file = FileOf(retained, kTableRole);
  if (table_file == nullptr && retained.rows < 0) return NoRows(*job, retained);
  // Rows that are in memory read their inputs again too.
  const Progress until_stopped([&](double /*fraction*/) { return poll(); });
  for (const auto& [role, files] : retained.files) {
    for (const NamedFile& named : files) {
      const absl::Status verified = named.file->Verify(until_stopped);
      // They would take a restored file for one that had changed.
      if (absl::IsInternal(verified)) runner_.cache().Drop(job->id());
      RETURN_IF_ERROR(verified);
    }
  }
  if (table_file != nullptr) {
    ASSIGN_OR_RETURN(const std::shared_ptr<arrow::Table> table, MapTable(*table_file));
    return std::make_shared<const ResultRows>(RowsOf(table, pool_));
  }
  const auto remake = [this, job, poll] { return Rebuilt(job, poll); };
  ASSIGN_OR_RETURN(std::shared_ptr<const ResultRows> rows, remake());
  return std::make_shared<const ResultRows>(ReleasableRows(
      std::move(rows), remake, [this] { return runner_.memory().waits_for_readers(); }));
}

void ResultStore::Forget(const Job& job) {
  std::unique_lock lock(mutex_);
  const auto run = runs_.extract(job.id());
  lock.unlock();
  if (const std::shared_ptr<Job> again = run ? run.mapped().job.lock() : nullptr) {
    again->MarkDeleted();
    runner_.Withdraw(*again, absl::NotFoundError("the job was deleted"));
  }
  runner_.cache().Drop(job.id());
  runner_.TrimWhenIdle();
}

absl::StatusOr<std::shared_ptr<const ResultRows>> ResultStore::Rebuilt(
    const std::shared_ptr<const Job>& job, const std::function<absl::Status()>& poll) {
  std::unique_lock lock(mutex_);
  if (RowCache::Rows rows = runner_.cache().Find(job->id(), clock_())) return rows;
  std::erase_if(runs_, [](const auto& entry) { return entry.second.job.expired(); });
  Run& run = runs_[job->id()];
  std::shared_ptr<Job> again = run.job.lock();
  std::shared_ptr<Rebuild> rebuild = run.rebuild.lock();
  if (again == nullptr || rebuild == nullptr) {
    run = {again = RunAgain(*job, clock_), rebuild = std::make_shared<Rebuild>(job)};
    const bool is_small = BytesOf(job->retained().files) <= QueuedJob::kSmallInputBytes;
    runner_.Enqueue({.job = again, .is_small = is_small, .rebuild = rebuild});
  }
  lock.unlock();

  RETURN_IF_ERROR(again->Watch([](const v1::Job&) { return absl::OkStatus(); }, poll));
  const v1::Job final_description = again->Snapshot();
  if (!final_description.has_error()) return rebuild->rows;
  return absl::Status(static_cast<absl::StatusCode>(final_description.error().code()),
                      absl::StrCat("cannot make the rows of job ", job->id(),
                                   " again: ", final_description.error().message()));
}

}  // namespace ballast::server
