// Times calls to a running daemon through the C++ client. Prints a line of JSON for each repeat.

#include <chrono>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <thread>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/text_format.h"

#include "base/status_macros.h"
#include "client/cpp/client.h"

ABSL_FLAG(std::string, server, "", "The daemon's address");
ABSL_FLAG(std::string, measure, "", "round_trip, cancel, upload or download");
ABSL_FLAG(std::string, input, "", "A table's file or folder");
ABSL_FLAG(std::string, spec, "", "A JobSpec in text format, without its input");
ABSL_FLAG(std::string, phase, "", "The phase in which to cancel");
ABSL_FLAG(int, repeats, 5, "Timed runs after a warm-up");

namespace ballast::bench {
namespace {

using client::Client;
using Clock = std::chrono::steady_clock;
using Figures = absl::StatusOr<std::string>;  // The members of a JSON object.

// Lets the phase get under way.
constexpr std::chrono::milliseconds kBeforeCancel(150);

double Since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

absl::StatusOr<std::string> RunJob(const Client& client, const v1::JobSpec& spec) {
  ASSIGN_OR_RETURN(v1::Job job, client.SubmitJob(spec));
  ASSIGN_OR_RETURN(job, client.WatchJob(job.id()));
  RETURN_IF_ERROR(client::JobStatus(job));
  return job.id();
}

// Reads the job's rows as Arrow, then deletes it.
Figures TakeRows(const Client& client, const std::string& id, Clock::time_point start) {
  v1::ReadRowsRequest::File file;
  file.set_format(v1::FORMAT_ARROW_STREAM);
  int64_t bytes = 0;
  RETURN_IF_ERROR(client.ReadRows(id, file, [&](std::string_view chunk) {
    bytes += chunk.size();
    return absl::OkStatus();
  }));
  const double seconds = Since(start);
  RETURN_IF_ERROR(client.DeleteJob(id));
  return absl::StrCat(R"("seconds": )", seconds, R"(, "bytes": )", bytes);
}

// From submitting a table inline to having the result's last byte.
Figures RoundTrip(const Client& client, const v1::JobSpec& by_path) {
  v1::JobSpec spec = by_path;
  std::ostringstream table;
  table << std::ifstream(spec.input().uri()).rdbuf();
  spec.mutable_input()->set_inline_data(table.str());
  const Clock::time_point start = Clock::now();
  ASSIGN_OR_RETURN(const std::string id, RunJob(client, spec));
  return TakeRows(client, id, start);
}

Figures Download(const Client& client, const v1::JobSpec& spec) {
  ASSIGN_OR_RETURN(const std::string id, RunJob(client, spec));
  return TakeRows(client, id, Clock::now());
}

// Until the last chunk has been sent, and until the dataset is sealed.
Figures Upload(const Client& client, const v1::JobSpec& spec) {
  const Clock::time_point start = Clock::now();
  double sent = 0;
  const auto note = [&](int64_t bytes, std::optional<int64_t> total) {
    if (bytes == total) sent = Since(start);
  };
  ASSIGN_OR_RETURN(const v1::Dataset dataset,
                   client.Upload(spec.input().uri(), {.on_progress = note}));
  const double seconds = Since(start);
  RETURN_IF_ERROR(client.DeleteDataset(dataset.id()));
  return absl::StrCat(R"("sent": )", sent, R"(, "seconds": )", seconds, R"(, "bytes": )",
                      dataset.bytes());
}

// From asking to hearing that the job has ended, which is after it has let go of its device.
Figures Cancel(const Client& client, const v1::JobSpec& spec) {
  ASSIGN_OR_RETURN(v1::Job job, client.SubmitJob(spec));
  const std::string id = job.id();
  const std::string phase = absl::GetFlag(FLAGS_phase);
  std::stop_source reached;
  const auto look = [&](const v1::Job& now) {
    if (now.phase() == phase) reached.request_stop();
  };
  client.WatchJob(id, look, reached.get_token()).IgnoreError();
  std::this_thread::sleep_for(kBeforeCancel);
  const Clock::time_point start = Clock::now();
  RETURN_IF_ERROR(client.CancelJob(id).status());
  ASSIGN_OR_RETURN(job, client.WatchJob(id));
  const double seconds = Since(start);
  if (job.state() != v1::Job::CANCELLED || job.error().phase() != phase) {
    return absl::FailedPreconditionError(
        absl::StrCat("the job was not stopped in its ", phase, " phase. ", job.error().message()));
  }
  RETURN_IF_ERROR(client.DeleteJob(id));
  return absl::StrCat(R"("seconds": )", seconds);
}

absl::Status Run() {
  const std::map<std::string, Figures (*)(const Client&, const v1::JobSpec&)> measures = {
      {"round_trip", RoundTrip}, {"cancel", Cancel}, {"upload", Upload}, {"download", Download}};
  const auto measure = measures.find(absl::GetFlag(FLAGS_measure));
  v1::JobSpec spec;
  if (measure == measures.end() ||
      !google::protobuf::TextFormat::ParseFromString(absl::GetFlag(FLAGS_spec), &spec)) {
    return absl::InvalidArgumentError("bad --measure or --spec");
  }
  spec.mutable_input()->set_uri(absl::GetFlag(FLAGS_input));
  ASSIGN_OR_RETURN(const Client client, Client::Connect(absl::GetFlag(FLAGS_server)));
  for (int run = 0; run <= absl::GetFlag(FLAGS_repeats); ++run) {
    ASSIGN_OR_RETURN(const std::string figures, measure->second(client, spec));
    if (run > 0) std::cout << '{' << figures << "}\n";
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace ballast::bench

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  const absl::Status status = ballast::bench::Run();
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
