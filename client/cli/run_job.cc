#include "client/cli/run_job.h"

#include <unistd.h>

#include <optional>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

#include "base/data_files.h"
#include "base/parts_folder.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "client/cli/interrupt.h"
#include "client/cli/location.h"
#include "client/cli/output/destination.h"
#include "client/cli/output/overwrite_checks.h"
#include "client/cli/output/print_job.h"
#include "client/cli/output/report_file.h"
#include "client/cli/output/streams.h"
#include "client/cli/session.h"

namespace ballast::cli {
namespace {

constexpr char kStandardInputName[] = "standard input";

// Where the spec takes `arguments.model`, if it does.
v1::ModelSource* ModelSourceOf(v1::JobSpec& spec, const Arguments& arguments) {
  if (spec.has_predict()) return spec.mutable_predict()->mutable_model();
  if (spec.has_evaluate()) return spec.mutable_evaluate()->mutable_model();
  if (spec.has_explain()) return spec.mutable_explain()->mutable_model();
  if (spec.has_export_()) return spec.mutable_export_()->mutable_model();
  if (spec.has_scale() && !arguments.model.empty()) return spec.mutable_scale()->mutable_ranges();
  return nullptr;
}

absl::Status CheckSources(const Arguments& arguments) {
  if (arguments.input == kStandardStream && arguments.model == kStandardStream) {
    return absl::InvalidArgumentError("MODEL and IN cannot both be standard input");
  }
  if (v1::JobSpec spec = arguments.spec; ModelSourceOf(spec, arguments) != nullptr) {
    RETURN_IF_ERROR(CheckSource(arguments.model, arguments.output));
  }
  if (arguments.spec.has_export_()) return absl::OkStatus();
  return CheckSource(arguments.input, arguments.output);
}

// Finds the faults that need no daemon.
absl::Status CheckArguments(const Arguments& arguments) {
  if (arguments.detach && arguments.server.empty()) {
    return absl::InvalidArgumentError(
        "--detach needs --server, since a private daemon ends with its command");
  }
  const v1::JobSpec& spec = arguments.spec;
  const bool needs_output =
      !spec.has_inspect() && !spec.has_evaluate() && !spec.has_tune() && !spec.has_explain();
  if (arguments.output.empty() && !arguments.detach && needs_output) {
    return absl::InvalidArgumentError("name the output with -o, or use -o - for standard output");
  }
  if (spec.has_oversample() || spec.has_undersample() || spec.has_predict() || spec.has_explain()) {
    RETURN_IF_ERROR(CheckTableOutputName(arguments.output));
    RETURN_IF_ERROR(OutputName(arguments).status());
  } else if (NamesFolder(arguments.output)) {
    return ModelInFolderError();
  }
  return CheckSources(arguments);
}

// Points `source`, an Input or a ModelSource, at what the user named, uploading it if need be.
template <typename Source>
absl::Status Provide(Session& session, const std::string& name, Source& source) {
  std::optional<std::string> uri;
  if (IsUri(name)) {
    uri = ToUtf8Uri(name);
  } else if (session.is_private()) {
    uri = SharedInputPath(name);
  }
  if (uri) {
    source.set_uri(*uri);
    return absl::OkStatus();
  }
  const client::Transfer transfer = session.Track("upload");
  ASSIGN_OR_RETURN(const v1::Dataset dataset,
                   name == kStandardStream
                       ? session.client().Upload(STDIN_FILENO, kStandardInputName, transfer)
                       : session.client().Upload(name, transfer));
  source.set_dataset_id(dataset.id());
  return absl::OkStatus();
}

// Where the daemon itself is to write, if anywhere.
std::optional<std::string> OutputUri(const Session& session, const Arguments& arguments) {
  const std::string output = OutputName(arguments).value_or("");
  if (output.empty()) return std::nullopt;
  if (IsUri(output)) return ToUtf8Uri(output);
  return session.is_private() ? SharedOutputPath(output) : std::nullopt;
}

absl::StatusOr<v1::Job> Submit(Session& session, const Arguments& arguments) {
  v1::JobSpec spec = arguments.spec;
  spec.set_report(!arguments.report.empty());
  v1::ModelSource* const model = ModelSourceOf(spec, arguments);
  // A job keeps what it needs of its datasets.
  const absl::Cleanup delete_uploads = [&] {
    for (const std::string& id : {spec.input().dataset_id(), model ? model->dataset_id() : ""}) {
      if (!id.empty()) session.client().DeleteDataset(id).IgnoreError();
    }
  };
  if (model != nullptr) RETURN_IF_ERROR(Provide(session, arguments.model, *model));
  if (!spec.has_export_()) {
    RETURN_IF_ERROR(Provide(session, arguments.input, *spec.mutable_input()));
    spec.mutable_input()->set_name(arguments.input == kStandardStream ? kStandardInputName
                                                                      : ToUtf8(arguments.input));
  }
  if (const std::optional<std::string> uri = OutputUri(session, arguments)) {
    *spec.mutable_output() = arguments.output_options;
    spec.mutable_output()->set_uri(*uri);
  }
  if (InterruptToken().stop_requested()) return absl::CancelledError("interrupted");
  return session.client().SubmitJob(spec);
}

// Downloads the result, unless the daemon has written it. Rows are then deleted from a server,
// where they would count in the quota until they expired. A model, and rows that could not be
// saved, stay for `jobs fetch`.
absl::Status TakeResult(Session& session, const Arguments& arguments, const v1::Job& job,
                        std::optional<Destination>& destination) {
  const DeferredPipeSignal until_deleted;
  absl::Status status;
  if (destination && !OutputUri(session, arguments)) {
    status = destination->Download(session, job);
  }
  const bool has_rows = job.has_oversample() || job.has_undersample() || job.has_scale() ||
                        job.has_predict() || job.has_explain();
  if (has_rows && !session.is_private() && (status.ok() || DeferredPipeSignal::IsPending())) {
    session.client().DeleteResult(job.id()).IgnoreError();
  }
  return status;
}

// Keeps `job` up to date, so that a failure can be reported with it.
absl::Status RunToEnd(const Arguments& arguments, v1::Job& job,
                      const AfterSuccess& after_success = {}) {
  std::optional<Destination> destination;
  if (!arguments.output.empty() && !IsUri(arguments.output)) {
    ASSIGN_OR_RETURN(destination, Destination::Open(arguments));
  }
  ASSIGN_OR_RETURN(ReportFile report, ReportFile::Open(arguments));
  return Session::Run(arguments, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(job, Submit(session, arguments));
    absl::StatusOr<v1::Job> finished = session.Watch(job.id());
    if (!finished.ok() && InterruptToken().stop_requested()) finished = session.Cancel(job.id());
    ASSIGN_OR_RETURN(job, std::move(finished));
    RETURN_IF_ERROR(client::JobStatus(job));
    if (after_success) RETURN_IF_ERROR(after_success(session, job));
    if (!arguments.output.empty())
      RETURN_IF_ERROR(TakeResult(session, arguments, job, destination));
    return report.Save(job);
  });
}

absl::Status Detach(const Arguments& arguments, v1::Job& job) {
  RETURN_IF_ERROR(Session::Run(arguments, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(job, Submit(session, arguments));
    return absl::OkStatus();
  }));
  std::string flags;
  if (!arguments.output.empty() && !IsUri(arguments.output)) {
    flags = " -o " + arguments.output;
    for (const std::string& column : arguments.output_options.partition_by()) {
      absl::StrAppend(&flags, " --partition-by ", column);
    }
  }
  if (!arguments.report.empty()) flags += " --report " + arguments.report;
  if (!flags.empty()) {
    PrintMessage("warning",
                 absl::StrCat("a detached job keeps its result on the daemon; save it with "
                              "'ballast jobs fetch ",
                              job.id(), flags, "'"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Job> RunQuietly(const Arguments& arguments, const AfterSuccess& after_success) {
  RETURN_IF_ERROR(CheckSources(arguments));
  v1::Job job;
  const absl::Status status = RunToEnd(arguments, job, after_success);
  PrintWarnings(job);
  RETURN_IF_ERROR(status);
  return job;
}

absl::Status RunJob(const Arguments& arguments) {
  v1::Job job;
  absl::Status status = CheckArguments(arguments);
  if (status.ok()) status = arguments.detach ? Detach(arguments, job) : RunToEnd(arguments, job);
  if (status.ok() && arguments.detach && !arguments.json) {
    return Write(Stream::kOutput, job.id() + "\n");
  }
  return ReportOutcome(arguments, std::move(job), status);
}

}  // namespace ballast::cli
