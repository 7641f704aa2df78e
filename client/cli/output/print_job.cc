#include "client/cli/output/print_job.h"

#include <string>
#include <utility>

#include "google/protobuf/json/json.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "client/cli/flags/option_fields.h"
#include "client/cli/location.h"
#include "client/cli/output/job_summary.h"

namespace ballast::cli {
namespace {

// Rewrites the options that the daemon's messages name as flags.
void SpellMessages(v1::Job& job) {
  const google::protobuf::Descriptor* options = OptionsTypeOf(job.spec());
  for (std::string& warning : *job.mutable_warnings()) warning = SpellAsFlags(warning, options);
  if (job.has_error()) {
    job.mutable_error()->set_message(SpellAsFlags(job.error().message(), options));
  }
}

}  // namespace

void PrintWarnings(const v1::Job& job) {
  for (const std::string& warning : job.warnings()) {
    PrintMessage("warning", SpellAsFlags(warning, OptionsTypeOf(job.spec())));
  }
}

absl::Status WriteJson(Stream stream, const google::protobuf::Message& message) {
  google::protobuf::json::PrintOptions options;
  options.add_whitespace = true;
  options.always_print_fields_with_no_presence = true;
  options.preserve_proto_field_names = true;
  options.unquote_int64_if_possible = true;
  std::string json;
  RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(message, &json, options));
  return Write(stream, json);
}

absl::Status ReportJob(const Arguments& arguments, v1::Job job) {
  job.clear_report();
  PrintWarnings(job);
  SpellMessages(job);
  const Stream stream = IsStandardOutput(arguments.output) ? Stream::kError : Stream::kOutput;
  return arguments.json ? WriteJson(stream, job) : Write(stream, Summarize(job, arguments.output));
}

absl::Status ReportOutcome(const Arguments& arguments, v1::Job job, absl::Status status) {
  const v1::JobSpec& spec = job.has_spec() ? job.spec() : arguments.spec;
  status = absl::Status(status.code(), SpellAsFlags(status.message(), OptionsTypeOf(spec)));
  if (!status.ok() && !job.has_error()) {
    job.set_state(absl::IsCancelled(status) ? v1::Job::CANCELLED : v1::Job::FAILED);
    job.mutable_error()->set_code(status.raw_code());
    job.mutable_error()->set_message(ToUtf8(status.message()));
  }
  if (status.ok() || arguments.json) {
    status.Update(ReportJob(arguments, std::move(job)));
  } else {
    PrintWarnings(job);
  }
  return status;
}

}  // namespace ballast::cli
