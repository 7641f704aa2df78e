#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "client/cli/flags/arguments.h"
#include "client/cli/output/progress_bar.h"
#include "client/cpp/client.h"

namespace ballast::cli {

// A command's connection to a daemon. It shows progress, and stops at Ctrl-C.
class Session {
 public:
  // Runs `work` against the daemon that `arguments` name, or else against a private one, which
  // has ended when this returns. Among replicas, it is the one that holds `arguments.job_id`.
  static absl::Status Run(const Arguments& arguments,
                          const std::function<absl::Status(Session&)>& work);

  const client::Client& client() const { return client_; }
  // Returns whether the daemon is private, and so sees the user's files.
  bool is_private() const { return is_private_; }

  // Returns the options for an upload or a download that the progress bar calls `step`.
  client::Transfer Track(std::string step);

  // Returns the job once it has finished. Ctrl-C returns Cancelled, and leaves the job running.
  absl::StatusOr<v1::Job> Watch(const std::string& job_id);

  // Returns the job once it has stopped.
  absl::StatusOr<v1::Job> Cancel(const std::string& job_id, const std::stop_token& stop = {});

  // Erases the progress bar. Call this before writing other text.
  void ClearProgress() { bar_.Clear(); }

 private:
  Session(client::Client client, bool is_private)
      : client_(std::move(client)), is_private_(is_private) {}

  static absl::Status RunAt(const std::string& address, const client::Options& options,
                            const std::string& job_id, bool is_private,
                            const std::function<absl::Status(Session&)>& work);

  const client::Client client_;
  const bool is_private_;
  ProgressBar bar_;
};

}  // namespace ballast::cli
