#pragma once

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/atomic_file.h"
#include "client/cli/flags/arguments.h"

namespace ballast::cli {

// Where --report goes, if it is given. The file stays as it is until Save has succeeded.
class ReportFile {
 public:
  // Fails if it cannot be written, or would replace another of the command's files, so that no job
  // runs in vain.
  static absl::StatusOr<ReportFile> Open(const Arguments& arguments);

  // Saves the report of a job that has succeeded. This must be the last call.
  absl::Status Save(const v1::Job& job);

 private:
  std::unique_ptr<AtomicFile> file_;  // Null without the flag.
};

}  // namespace ballast::cli
