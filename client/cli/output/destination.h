#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/atomic_file.h"
#include "client/cli/flags/arguments.h"
#include "client/cli/session.h"

namespace ballast::cli {

// The InvalidArgument error for a model whose output names a folder.
absl::Status ModelInFolderError();

// Returns the name of the output. If its options ask for a folder, that ends in a slash.
absl::StatusOr<std::string> OutputName(const Arguments& arguments);

// A local file, a folder of parts or standard output, for a job's result. A file or a folder stays
// as it is until a download to it has succeeded.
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
  absl::Status SaveParts(Session& session, const v1::Job& job);

  std::unique_ptr<AtomicFile> file_;  // Null for standard output, and for a folder.
  std::string folder_;                // Empty unless the output is a folder.
  v1::ReadRowsRequest::File encoding_;
  bool waits_for_reader_ = false;
};

}  // namespace ballast::cli
