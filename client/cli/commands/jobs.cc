#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/interrupt.h"
#include "client/cli/location.h"
#include "client/cli/output/destination.h"
#include "client/cli/output/job_summary.h"
#include "client/cli/output/overwrite_checks.h"
#include "client/cli/output/print_job.h"
#include "client/cli/output/report_file.h"
#include "client/cli/session.h"

namespace ballast::cli {
namespace {

constexpr char kJobsFooter[] = R"(EXAMPLES:
  export BALLAST_SERVER=127.0.0.1:50051
  job=$(ballast train big.parquet --detach)
  ballast jobs watch $job
  ballast jobs fetch $job -o big.model)";

// A subcommand that waits for a job leaves it here, to be reported with the subcommand's own
// outcome.
using Awaited = std::optional<v1::Job>;

absl::Status List(Session& session, const Arguments& arguments, Awaited& /*awaited*/) {
  ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs, session.client().ListJobs());
  if (!arguments.json) return Write(Stream::kOutput, Tabulate(jobs));
  v1::ListJobsResponse list;
  list.mutable_jobs()->Add(jobs.begin(), jobs.end());
  return WriteJson(Stream::kOutput, list);
}

absl::Status Show(Session& session, const Arguments& arguments, Awaited& /*awaited*/) {
  ASSIGN_OR_RETURN(const v1::Job job, session.client().GetJob(arguments.job_id));
  return ReportJob(arguments, job);
}

absl::Status Watch(Session& session, const Arguments& arguments, Awaited& awaited) {
  ASSIGN_OR_RETURN(awaited, session.Watch(arguments.job_id));
  return client::JobStatus(*awaited);
}

absl::Status Cancel(Session& session, const Arguments& arguments, Awaited& /*awaited*/) {
  ASSIGN_OR_RETURN(const v1::Job job, session.Cancel(arguments.job_id, InterruptToken()));
  session.ClearProgress();
  if (arguments.json) return WriteJson(Stream::kOutput, job);
  const bool in_time = job.state() == v1::Job::CANCELLED;
  return Write(Stream::kOutput, absl::StrCat("Job ", job.id(),
                                             in_time ? " is cancelled\n" : " had already ended\n"));
}

absl::Status Delete(Session& session, const Arguments& arguments, Awaited& /*awaited*/) {
  RETURN_IF_ERROR(session.client().DeleteJob(arguments.job_id));
  if (arguments.json) return WriteJson(Stream::kOutput, v1::DeleteJobResponse());
  return Write(Stream::kOutput, absl::StrCat("Job ", arguments.job_id, " is deleted\n"));
}

absl::Status Fetch(Session& session, const Arguments& arguments, Awaited& awaited) {
  if ((arguments.output.empty() && arguments.report.empty()) || IsUri(arguments.output)) {
    return absl::InvalidArgumentError(
        "name a local file with -o or --report, or use - for standard output");
  }
  std::optional<Destination> destination;
  if (!arguments.output.empty()) {
    ASSIGN_OR_RETURN(destination, Destination::Open(arguments));
  }
  ASSIGN_OR_RETURN(ReportFile report, ReportFile::Open(arguments));
  ASSIGN_OR_RETURN(awaited, session.Watch(arguments.job_id));
  RETURN_IF_ERROR(client::JobStatus(*awaited));
  RETURN_IF_ERROR(CheckSources(awaited->spec(), arguments.output));
  RETURN_IF_ERROR(CheckSources(awaited->spec(), arguments.report));
  if (destination) RETURN_IF_ERROR(destination->Download(session, *awaited));
  return report.Save(*awaited);
}

using JobsCommand = absl::Status (*)(Session&, const Arguments&, Awaited&);

absl::Status RunJobsCommand(JobsCommand subcommand, Arguments& arguments) {
  arguments.job_id = ToUtf8(arguments.job_id);
  Awaited awaited;
  absl::Status status =
      arguments.server.empty()
          ? absl::InvalidArgumentError(
                "name the daemon that holds the jobs, with --server or $BALLAST_SERVER")
          : Session::Run(arguments,
                         [&](Session& session) { return subcommand(session, arguments, awaited); });
  if (awaited) return ReportOutcome(arguments, *std::move(awaited), status);
  if (!status.ok() && arguments.json) {
    v1::Job unknown;  // It has no state, since it is the command that failed.
    unknown.set_id(arguments.job_id);
    unknown.mutable_error()->set_code(status.raw_code());
    unknown.mutable_error()->set_message(ToUtf8(status.message()));
    status.Update(ReportJob(arguments, unknown));
  }
  return status;
}

}  // namespace

void AddJobsCommand(const Command& parent, Arguments& arguments) {
  const Command jobs = parent.Add("jobs", "Follow and manage the jobs of a daemon.");
  jobs.Footer(kJobsFooter);
  const auto add = [&](const char* name, const char* help, JobsCommand subcommand) {
    Command command = jobs.Add(
        name, help, [&arguments, subcommand] { return RunJobsCommand(subcommand, arguments); });
    if (subcommand != List) command.Argument("ID", "Use the job with this id.", arguments.job_id);
    if (subcommand == Fetch) {
      AddOutputFlags(command, arguments);
      AddReportFlag(command, arguments);
    }
    AddServerFlags(command, arguments);
  };
  add("list", "List the jobs, newest first.", List);
  add("show", "Show the current state of a job.", Show);
  add("watch", "Wait for a job. Ctrl-C leaves it running.", Watch);
  add("cancel", "Stop a job.", Cancel);
  add("delete", "Stop a job, and delete it and its result.", Delete);
  add("fetch", "Wait for a job, and save its rows, model or report.", Fetch);
}

}  // namespace ballast::cli
