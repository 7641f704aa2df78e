#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

#include "ballast/v1/dataset.pb.h"
#include "ballast/v1/job.pb.h"
#include "server/store/database.h"
#include "server/store/journal/change_count.h"
#include "server/store/state_folder.h"

namespace ballast::server {

struct DatasetRecord {
  using Key = std::pair<int32_t, int64_t>;  // A part, and an attempt of it.

  std::string caller;
  v1::Dataset dataset;  // Without its counts.
  std::map<Key, NamedFile> attempts;
};

// Stored files, by the role that they have for the job that holds them.
using FilesByRole = std::map<std::string, std::vector<NamedFile>, std::less<>>;

int64_t BytesOf(const FilesByRole& files_by_role);

// What a job retains in the state folder, besides its description.
struct RetainedData {
  FilesByRole files;
  // These three describe a result whose rows are made by running the job again. They give the
  // number of rows, which is -1 for any other result, and the release and the generator that first
  // made them.
  int64_t rows = -1;
  std::string release;
  int64_t generator = 0;
  std::shared_ptr<DiskCharge> charge;  // For its Journal::ExtraBytes. Not recorded.
};

struct JobRecord {
  std::string caller;
  v1::Job job;
  RetainedData retained;
  int64_t spec_hash = 0;
  int64_t spec_bytes = 0;  // Of the spec as it was submitted.
  int crashes = 0;         // How often the daemon went down, by its own fault, while it ran.
  bool cancelled = false;  // This says whether it has been asked to stop.
};

// The database from which a later daemon carries on. It records every dataset and job, and the
// files that each holds. Each change is atomic, and survives the end of the process. A change that
// is marked "Synced" also survives a loss of power, together with its files. Always record that a
// file is no longer held before releasing it. Thread-safe.
class Journal {
 public:
  // Each dataset, part and job counts for this much of the quota, besides its files and its spec.
  static constexpr int64_t kRecordBytes = 4096;
  // Returns what a long description counts for on top of that.
  static int64_t ExtraBytes(const v1::Job& job);

  // Opens the folder's journal, and migrates one of an earlier format. Returns FailedPrecondition,
  // and changes nothing, if the migration fails, if the format is a later one, or if the journal is
  // damaged, missing or older than the folder's files. With `recover`, such a journal is salvaged
  // instead.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(StateFolder& folder, bool recover = false);

  // These two return the records oldest first, with their files. A missing part of a dataset that
  // is not sealed is left out, so that it can be uploaded again. Any other damaged file fails only
  // its readers.
  absl::StatusOr<std::vector<DatasetRecord>> LoadDatasets();
  absl::StatusOr<std::vector<JobRecord>> LoadJobs();

  // Records the dataset, and leaves the records of its files as they are.
  absl::Status SaveDataset(const DatasetRecord& record);
  absl::Status AddAttempt(const DatasetRecord& record, DatasetRecord::Key key,
                          const NamedFile& file);
  absl::Status SealDataset(const DatasetRecord& record);  // Synced, once its files have been.
  // Records that the unsealed parts have been synced, so that they survive a reboot. Synced.
  absl::Status MarkPartsSynced();

  absl::Status AddJob(const JobRecord& record, const v1::JobSpec& submitted);  // Synced.
  absl::StatusOr<v1::JobSpec> SubmittedSpec(const std::string& id);
  // These three do nothing to a job that has been removed.
  absl::Status SaveJob(const v1::Job& job, int crashes);
  absl::Status MarkCancelled(const std::string& id);                         // Synced.
  absl::Status FinishJob(const v1::Job& job, const RetainedData& retained);  // Synced.

  // Forgets datasets or jobs. Synced.
  absl::Status Remove(std::span<const std::string> ids);

  // Returns the number of changes that have failed. Each of them was logged.
  int64_t errors() const { return errors_; }

 private:
  explicit Journal(StateFolder& folder) : folder_(folder), change_count_(folder.path()) {}

  absl::Status Change(bool synced, const std::function<absl::Status()>& work);
  absl::Status SyncFiles(const FilesByRole& files_by_role) const;

  // Gives checksums to the files that format 1 left without.
  absl::Status ChecksumOldFiles();

  // These need mutex_. Prepare and CheckIntegrity return Internal if the journal is damaged.
  // CheckIntegrity only reads the journal, and returns its format.
  absl::Status Prepare();
  absl::StatusOr<int64_t> CheckIntegrity();
  absl::Status AccountForFiles(bool has_log);
  absl::Status MigrateFromFormat1();  // Within a transaction, which makes it atomic.
  // Records that parts may be unsynced since this boot, and drops those of any earlier one.
  absl::Status RecordBootId();
  absl::Status PutDataset(const DatasetRecord& record);
  absl::Status PutFile(std::string_view holder, std::string_view role, DatasetRecord::Key key,
                       const NamedFile& file);
  absl::Status PutRetained(std::string_view id, const RetainedData& retained);
  absl::Status DropFiles(std::string_view holder);
  absl::Status LoadFiles(
      const std::string& caller, std::string_view holder,
      const std::function<void(std::string_view role, DatasetRecord::Key, NamedFile)>& take);

  StateFolder& folder_;
  std::atomic<int64_t> errors_ = 0;
  std::mutex mutex_;
  // On a full disk, the claim waits for the first part. Only one thread at a time may
  // add an attempt or trust the parts, which guards these.
  bool boot_recorded_ = false;
  bool parts_are_stale_ =
      false;  // This says whether the unsealed ones are of an earlier boot, and unsynced.
  // The rest is guarded by mutex_.
  std::unique_ptr<Database> database_;
  ChangeCount change_count_;
  int64_t id_ = 0;
  int64_t changes_ = 0;
};

}  // namespace ballast::server
