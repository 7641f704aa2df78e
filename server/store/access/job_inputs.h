#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

#include "server/store/journal/journal.h"

namespace ballast::server {

// Finds the stored files that one job reads. It records each file that it returns, so that the same
// task can be made again after a restart, whatever has been deleted since. Not thread-safe.
class JobInputs {
 public:
  using Files = std::vector<NamedFile>;
  using Lookup = std::function<absl::StatusOr<Files>(std::string_view id)>;

  // A new job looks up its caller's datasets, and the models of its caller's jobs.
  JobInputs(std::string caller, Lookup dataset, Lookup model)
      : caller_(std::move(caller)), dataset_(std::move(dataset)), model_(std::move(model)) {}
  // A job that runs again uses the files that were recorded for it.
  JobInputs(std::string caller, FilesByRole files_by_role)
      : caller_(std::move(caller)), files_by_role_(std::move(files_by_role)) {}

  const std::string& caller() const { return caller_; }

  absl::StatusOr<Files> Dataset(std::string_view id) { return Find("dataset", id, dataset_); }
  absl::StatusOr<Files> Model(std::string_view job_id) { return Find("job", job_id, model_); }

  // Returns the stored copy of what a URI held, or null if there is none.
  const Files* CopyOf(std::string_view uri) const;
  void KeepCopy(std::string_view uri, Files copy);

  const FilesByRole& files_by_role() const { return files_by_role_; }

 private:
  absl::StatusOr<Files> Find(std::string_view kind, std::string_view id, const Lookup& lookup);

  std::string caller_;
  Lookup dataset_;
  Lookup model_;
  FilesByRole files_by_role_;
};

}  // namespace ballast::server
