#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

#include "ballast/v1/dataset.pb.h"
#include "server/store/access/administrators.h"
#include "server/store/catalog.h"
#include "server/store/journal/journal.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// Holds the uploaded datasets. dataset.proto states what each call promises. A caller sees only its
// own datasets, except that an administrator may get, list and delete everybody's. Thread-safe.
class DatasetStore {
 public:
  using PartHeader = v1::UploadPartRequest::Header;

  // A dataset expires once it has gone unused for `retention`.
  DatasetStore(StateFolder& folder, Journal& journal, absl::Duration retention,
               Administrators administrators = {})
      : folder_(folder),
        journal_(journal),
        retention_(retention),
        administrators_(std::move(administrators)) {}

  // Loads the journal's datasets. Call it first.
  absl::Status Recover();

  absl::StatusOr<v1::Dataset> Create(const std::string& caller,
                                     const v1::CreateDatasetRequest& request);
  // Returns an error unless the dataset would accept this part. This postpones the dataset's
  // expiry.
  absl::Status CheckOpen(const std::string& caller, const PartHeader& part);
  // Returns the open file that the upload's bytes are to be appended to. It is a new one, or that
  // of the unfinished attempt which the header continues, and which the dataset then no longer
  // holds.
  absl::StatusOr<std::shared_ptr<StoredFile>> StartAttempt(const std::string& caller,
                                                           const PartHeader& part);
  // Adds a closed file to the dataset. An unfinished attempt does not outlast the process.
  absl::StatusOr<v1::PartAttempt> AddAttempt(const std::string& caller, const PartHeader& part,
                                             std::shared_ptr<StoredFile> file);
  absl::StatusOr<v1::Dataset> Seal(const std::string& caller,
                                   const v1::SealDatasetRequest& request);

  absl::StatusOr<v1::Dataset> Get(const std::string& caller, std::string_view id);
  absl::StatusOr<v1::ListDatasetsResponse> List(const std::string& caller,
                                                const v1::ListDatasetsRequest& request);
  // Returns the parts of a sealed dataset, in order. The files exist for as long as they are held.
  // This postpones the dataset's expiry.
  absl::StatusOr<std::vector<NamedFile>> Parts(const std::string& caller, std::string_view id);

  absl::Status Delete(const std::string& caller, const std::string& id);
  // Deletes the datasets that have expired by `now`.
  void Expire(absl::Time now);
  // Syncs the parts that are not yet sealed, so that their uploads can continue after a reboot.
  absl::Status SyncUnsealedParts();

 private:
  struct Entry : DatasetRecord {
    std::shared_ptr<DiskCharge> charge;  // For its place in the journal.
    // The attempts that wait for their next call, by part and attempt.
    std::map<std::pair<int32_t, int64_t>, std::shared_ptr<StoredFile>> unfinished;
  };

  // These need mutex_.
  absl::StatusOr<Entry*> Find(const std::string& caller, std::string_view id, bool to_manage);
  absl::StatusOr<Entry*> Use(const std::string& caller, std::string_view id);
  absl::StatusOr<Entry*> UseOpen(const std::string& caller, const PartHeader& part);
  // Returns what the dataset would be after this request.
  absl::StatusOr<Entry> Sealed(const std::string& caller, const v1::SealDatasetRequest& request);

  StateFolder& folder_;
  Journal& journal_;
  const absl::Duration retention_;
  const Administrators administrators_;
  std::mutex mutex_;
  Catalog<Entry> entries_;    // Guarded by mutex_.
  int64_t last_attempt_ = 0;  // Guarded by mutex_.
};

}  // namespace ballast::server
