// Times calls to a running daemon through the C++ client. Prints a line of JSON for each repeat.

#include <algorithm>
#include <chrono>
#include <ctime>
#include <fstream>
#include <future>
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
#include "client/cpp/connection.h"

ABSL_FLAG(std::string, server, "", "The daemon's address");
ABSL_FLAG(int, pid, 0, "The daemon's process, whose CPU time is read");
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

// Each repeat cancels this much further into the phase than the last.
constexpr std::chrono::milliseconds kCancelStep(60);
constexpr std::chrono::milliseconds kPollInterval(1);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  // With the CPU seconds of both processes.
  std::string Read() const {
    return absl::StrCat(R"("seconds": )", seconds(), R"(, "client_cpu": )", CpuSeconds(0) - client_,
                        R"(, "daemon_cpu": )", CpuSeconds(pid_) - daemon_);
  }

 private:
  static double CpuSeconds(int pid) {
    clockid_t clock = 0;
    timespec time = {};
    if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
  }

  const int pid_ = absl::GetFlag(FLAGS_pid);
  const double client_ = CpuSeconds(0);
  const double daemon_ = CpuSeconds(pid_);
  const Clock::time_point start_ = Clock::now();
};

absl::StatusOr<std::string> RunJob(const Client& client, const v1::JobSpec& spec) {
  ASSIGN_OR_RETURN(v1::Job job, client.SubmitJob(spec));
  ASSIGN_OR_RETURN(job, client.WatchJob(job.id()));
  RETURN_IF_ERROR(client::JobStatus(job));
  return job.id();
}

// Reads the job's rows as Arrow, then deletes it.
Figures TakeRows(const Client& client, const std::string& id, const Stopwatch& watch) {
  v1::ReadRowsRequest::File file;
  file.set_format(v1::FORMAT_ARROW_STREAM);
  int64_t bytes = 0;
  RETURN_IF_ERROR(client.ReadRows(id, file, [&](std::string_view chunk) {
    bytes += chunk.size();
    return absl::OkStatus();
  }));
  const std::string times = watch.Read();
  RETURN_IF_ERROR(client.DeleteJob(id));
  return absl::StrCat(times, R"(, "bytes": )", bytes);
}

// From submitting a table inline to having the result's last byte.
Figures RoundTrip(const Client& client, const v1::JobSpec& by_path, int /*run*/) {
  v1::JobSpec spec = by_path;
  std::ostringstream table;
  table << std::ifstream(spec.input().uri()).rdbuf();
  spec.mutable_input()->set_inline_data(table.str());
  const Stopwatch watch;
  ASSIGN_OR_RETURN(const std::string id, RunJob(client, spec));
  return TakeRows(client, id, watch);
}

Figures Download(const Client& client, const v1::JobSpec& spec, int /*run*/) {
  ASSIGN_OR_RETURN(const std::string id, RunJob(client, spec));
  return TakeRows(client, id, Stopwatch());
}

// Until the last chunk has been sent, and until the dataset is sealed.
Figures Upload(const Client& client, const v1::JobSpec& spec, int /*run*/) {
  const Stopwatch watch;
  double sent = 0;
  const auto note = [&](int64_t bytes, std::optional<int64_t> total) {
    if (bytes == total) sent = watch.seconds();
  };
  ASSIGN_OR_RETURN(const v1::Dataset dataset,
                   client.Upload(spec.input().uri(), {.on_progress = note}));
  const std::string times = watch.Read();
  RETURN_IF_ERROR(client.DeleteDataset(dataset.id()));
  return absl::StrCat(times, R"(, "sent": )", sent, R"(, "bytes": )", dataset.bytes());
}

absl::StatusOr<bool> IsAnyDeviceHeld(const client::Connection& connection) {
  ASSIGN_OR_RETURN(const v1::ServerInfo info,
                   connection.Call(&client::Connection::Stub::GetServerInfo, {}));
  return std::ranges::any_of(info.devices(), &v1::Device::running_jobs);
}

absl::StatusOr<double> SecondsUntilFree(const client::Connection& connection,
                                        const Stopwatch& watch) {
  while (true) {
    ASSIGN_OR_RETURN(const bool held, IsAnyDeviceHeld(connection));
    if (!held) return watch.seconds();
    std::this_thread::sleep_for(kPollInterval);
  }
}

// From asking until the daemon says that the device is free, and until the job has ended.
Figures Cancel(const Client& client, const v1::JobSpec& spec, int run) {
  ASSIGN_OR_RETURN(const auto observer, client::Connection::Open(absl::GetFlag(FLAGS_server), {}));
  ASSIGN_OR_RETURN(v1::Job job, client.SubmitJob(spec));
  const std::string id = job.id();
  const std::string phase = absl::GetFlag(FLAGS_phase);
  std::stop_source reached;
  const auto look = [&](const v1::Job& now) {
    if (now.phase() == phase) reached.request_stop();
  };
  client.WatchJob(id, look, reached.get_token()).IgnoreError();
  std::this_thread::sleep_for(std::max(run - 1, 0) * kCancelStep);
  ASSIGN_OR_RETURN(const bool held, IsAnyDeviceHeld(*observer));
  if (!held) return absl::FailedPreconditionError("the job holds no device to be freed");
  const Stopwatch watch;
  auto freeing = std::async(std::launch::async, [&] { return SecondsUntilFree(*observer, watch); });
  RETURN_IF_ERROR(client.CancelJob(id).status());
  ASSIGN_OR_RETURN(job, client.WatchJob(id));
  const std::string times = watch.Read();
  ASSIGN_OR_RETURN(const double freed, freeing.get());
  if (job.state() != v1::Job::CANCELLED || job.error().phase() != phase) {
    return absl::FailedPreconditionError(
        absl::StrCat("the job was not stopped in its ", phase, " phase. ", job.error().message()));
  }
  RETURN_IF_ERROR(client.DeleteJob(id));
  return absl::StrCat(times, R"(, "freed": )", freed);
}

absl::Status Run() {
  const std::map<std::string, Figures (*)(const Client&, const v1::JobSpec&, int)> measures = {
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
    ASSIGN_OR_RETURN(const std::string figures, measure->second(client, spec, run));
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
