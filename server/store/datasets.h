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
#include "server/store/catalog.h"
#include "server/store/state_folder.h"

namespace ballast::server {

struct NamedFile {
  std::string name;  // For messages, and a hint at the format.
  std::shared_ptr<const StoredFile> file;
  std::string folder;  // As in io::Part.
};

// The uploaded datasets. dataset.proto states what each call promises. Thread-safe.
class Datasets {
 public:
  using PartHeader = v1::UploadPartRequest::Header;

  // A dataset expires once it has gone unused for `retention`.
  explicit Datasets(absl::Duration retention) : retention_(retention) {}

  absl::StatusOr<v1::Dataset> Create(const v1::CreateDatasetRequest& request);
  // Whether the dataset would take this part. Counts as a use.
  absl::Status CheckOpen(const PartHeader& part);
  absl::StatusOr<v1::PartAttempt> AddAttempt(const PartHeader& part,
                                             std::shared_ptr<const StoredFile> file);
  absl::StatusOr<v1::Dataset> Seal(const v1::SealDatasetRequest& request);

  absl::StatusOr<v1::Dataset> Get(std::string_view id);
  absl::StatusOr<v1::ListDatasetsResponse> List(const v1::ListDatasetsRequest& request);
  // The parts of a sealed dataset, in order. They last as long as they are held. Counts as a use.
  absl::StatusOr<std::vector<NamedFile>> Parts(std::string_view id);

  absl::Status Delete(std::string_view id);
  // Deletes the datasets that have expired by `now`.
  void Expire(absl::Time now);

 private:
  using Attempts = std::map<std::pair<int32_t, int64_t>, NamedFile>;  // By part, then attempt.

  struct Entry {
    v1::Dataset Describe() const;

    std::string id;
    std::string name;
    absl::Time created;
    absl::Time expires;
    bool sealed = false;
    int64_t last_attempt = 0;
    Attempts attempts;
  };

  // These need mutex_.
  absl::StatusOr<Entry*> Use(std::string_view id);
  absl::StatusOr<Entry*> UseOpen(const PartHeader& part);

  const absl::Duration retention_;
  std::mutex mutex_;
  Catalog<Entry> entries_;  // Guarded by mutex_.
};

}  // namespace ballast::server
