#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

#include "server/store/journal.h"

namespace ballast::server {

// The stored files that one job reads. It notes each that it gives out, so that the same task can
// be made again after a restart, whatever has been deleted since. Not thread-safe.
class Sources {
 public:
  using Files = std::vector<NamedFile>;
  using Lookup = std::function<absl::StatusOr<Files>(std::string_view id)>;

  // For a new job: finds its caller's datasets, and the models of its caller's jobs.
  Sources(std::string caller, Lookup dataset, Lookup model)
      : caller_(std::move(caller)), dataset_(std::move(dataset)), model_(std::move(model)) {}
  // For a job that runs again.
  Sources(std::string caller, Holdings holdings)
      : caller_(std::move(caller)), holdings_(std::move(holdings)) {}

  const std::string& caller() const { return caller_; }

  absl::StatusOr<Files> Dataset(std::string_view id) { return Find("dataset", id, dataset_); }
  absl::StatusOr<Files> Model(std::string_view job_id) { return Find("job", job_id, model_); }

  // The copy of what a URI held, or null if none has been kept.
  const Files* CopyOf(std::string_view uri) const;
  void KeepCopy(std::string_view uri, Files copy);

  const Holdings& holdings() const { return holdings_; }

 private:
  absl::StatusOr<Files> Find(std::string_view kind, std::string_view id, const Lookup& lookup);

  std::string caller_;
  Lookup dataset_;
  Lookup model_;
  Holdings holdings_;
};

}  // namespace ballast::server
