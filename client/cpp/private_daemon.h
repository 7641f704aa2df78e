#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#include "base/file_descriptor.h"

namespace ballast::client {

// A ballastd that serves this process alone, on a Unix socket in a folder that only its user can
// enter. It opens any absolute path that this process can. It ends and removes its folder when this
// object is destroyed or this process ends, however that happens. Signals from the terminal do not
// reach it. Not thread-safe.
class PrivateDaemon {
 public:
  // Starts `program` and waits until it serves. The default is the ballastd beside the running
  // program, or else the one on PATH.
  static absl::StatusOr<std::unique_ptr<PrivateDaemon>> Start(std::filesystem::path program = {});

  // Waits for the daemon to end.
  ~PrivateDaemon();

  PrivateDaemon(const PrivateDaemon&) = delete;
  PrivateDaemon& operator=(const PrivateDaemon&) = delete;

  // For Client::Connect.
  const std::string& address() const { return address_; }

  // Ends the daemon now. If it had failed, the error says how, and quotes the end of its log.
  absl::Status Stop();

 private:
  PrivateDaemon() = default;

  absl::Status Spawn(const std::filesystem::path& program);
  absl::Status ReadAddress();

  pid_t pid_ = 0;              // Zero unless it has yet to be waited for.
  FileDescriptor stdin_pipe_;  // Its standard input: it runs for as long as this is open.
  FileDescriptor output_;      // Its standard output.
  FileDescriptor log_;         // Its standard error.
  std::string address_;
};

}  // namespace ballast::client
