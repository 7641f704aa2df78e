#include "client/cli/session.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_format.h"

#include "base/status_macros.h"
#include "client/cli/interrupt.h"
#include "client/cli/output/text.h"
#include "client/cpp/private_daemon.h"

namespace ballast::cli {

absl::Status Session::Run(const Arguments& arguments,
                          const std::function<absl::Status(Session&)>& work) {
  if (!arguments.server.empty()) {
    client::Options options = arguments.connection;
    options.give_up = InterruptToken();
    return RunAt(arguments.server, options, arguments.job_id, /*is_private=*/false, work);
  }
  ASSIGN_OR_RETURN(const auto daemon, client::PrivateDaemon::Start());
  const absl::Status status =
      RunAt(daemon->address(), {.patience = {}}, /*job_id=*/"", /*is_private=*/true, work);
  const absl::Status end = daemon->Stop();
  // The daemon's death is the better account of a lost connection.
  return absl::IsUnavailable(status) && !end.ok() ? end : status;
}

absl::Status Session::RunAt(const std::string& address, const client::Options& options,
                            const std::string& job_id, bool is_private,
                            const std::function<absl::Status(Session&)>& work) {
  ASSIGN_OR_RETURN(client::Client client, client::Client::Connect(address, options));
  ASSIGN_OR_RETURN(client, client.ForJob(job_id));
  Session session(std::move(client), is_private);
  return work(session);
}

client::Transfer Session::Track(std::string step) {
  const auto show = [this, step = std::move(step)](int64_t bytes, std::optional<int64_t> total) {
    std::optional<double> fraction;
    if (total) fraction = static_cast<double>(bytes) / std::max<int64_t>(*total, 1);
    bar_.Show(step, fraction, FormatBytes(bytes));
  };
  return {.on_progress = show, .stop = InterruptToken()};
}

absl::StatusOr<v1::Job> Session::Watch(const std::string& job_id) {
  const auto show = [this](const v1::Job& job) {
    if (job.phase().empty()) return;
    bar_.Show(
        job.phase(), job.progress(),
        job.has_gap() ? absl::StrFormat("%s, gap %.2g", job.device(), job.gap()) : job.device());
  };
  return client_.WatchJob(job_id, show, InterruptToken());
}

absl::StatusOr<v1::Job> Session::Cancel(const std::string& job_id, const std::stop_token& stop) {
  bar_.Show("cancel", std::nullopt);
  RETURN_IF_ERROR(client_.CancelJob(job_id).status());
  return client_.WatchJob(job_id, {}, stop);
}

}  // namespace ballast::cli
