#pragma once

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/atomic_file.h"
#include "client/cli/flags/arguments.h"
#include "client/cli/session.h"

namespace ballast::cli {

// A local file or standard output, for a job's result. A file stays as it is until a download to it
// has succeeded.
class Destination {
 public:
  // Fails if `arguments.output` cannot be written, so that no job runs in vain.
  static absl::StatusOr<Destination> Open(const Arguments& arguments);

  // Downloads the rows or the model of a job that has succeeded. This must be the last call.
  absl::Status Download(Session& session, const v1::Job& job);
  // Works like Download, but always downloads the model.
  absl::Status DownloadModel(Session& session, const v1::Job& job);

 private:
  Destination() = default;

  absl::Status Save(Session& session, const v1::Job& job, bool model);

  std::unique_ptr<AtomicFile> file_;  // Null for standard output.
  v1::ReadRowsRequest::File encoding_;
  bool waits_for_reader_ = false;
};

}  // namespace ballast::cli
