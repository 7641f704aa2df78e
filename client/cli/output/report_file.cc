#include "client/cli/output/report_file.h"

#include <string>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "client/cli/location.h"
#include "client/cli/output/overwrite_checks.h"

namespace ballast::cli {

absl::StatusOr<ReportFile> ReportFile::Open(const Arguments& arguments) {
  ReportFile report;
  const std::string& path = arguments.report;
  if (path.empty()) return report;
  if (IsUri(path) || IsStandardOutput(path)) {
    return absl::InvalidArgumentError("--report takes the name of a local file");
  }
  if (!arguments.output.empty() && IsSameOutput(path, arguments.output)) {
    return absl::InvalidArgumentError("--report and -o name the same file");
  }
  for (const std::string& source : {arguments.input, arguments.model}) {
    if (!source.empty()) RETURN_IF_ERROR(CheckSource(source, path));
  }
  ASSIGN_OR_RETURN(report.file_, AtomicFile::Create(path));
  return report;
}

absl::Status ReportFile::Save(const v1::Job& job) {
  if (!file_) return absl::OkStatus();
  if (job.report().empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("job ", job.id(), " has no report, since it was not run with --report"));
  }
  RETURN_IF_ERROR(file_->Append(job.report()));
  return file_->Commit();
}

}  // namespace ballast::cli
