#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

#include "base/host.h"
#include "kernels/discovery.h"
#include "server/auth/tls.h"
#include "server/log/log.h"

namespace ballast::server {

// The daemon, apart from its flags and signals. It serves until it is destroyed, which stops its
// jobs and removes its temporary files. Not thread-safe.
class Daemon {
 public:
  static constexpr char kDefaultHttp[] = "127.0.0.1:9464";

  // docs/reference/operations.md explains each, under the name of its flag.
  struct Options {
    bool names_callers() const { return !token_file.empty() || !tls.client_ca.empty(); }

    std::string listen = "127.0.0.1:50051";
    std::optional<std::string> http;  // Empty for none. Unset for kDefaultHttp, if that is free.
    std::string advertise;
    TlsFiles tls;
    std::filesystem::path token_file;
    bool allow_unauthenticated = false;
    std::filesystem::path state_dir;  // Empty for a temporary one.
    bool recover = false;
    int64_t disk_quota = 0;    // 0 for none.
    int64_t caller_quota = 0;  // 0 for the default.
    std::vector<std::string> allow;
    std::vector<std::string> allow_read;
    std::vector<std::string> allow_replace;
    std::vector<std::string> admin;
    std::optional<int> max_priority;  // By default 0 if callers have names, and otherwise no limit.
    int threads = UsableCores();
    std::optional<int> workers;  // By default, enough for the GPUs.
    int max_queued_jobs = 1024;
    int max_streams = 1024;
    bool require_gpu = false;
    std::optional<int64_t> device_memory;
    int64_t host_memory = UsableMemoryBytes() / 4 * 3;
    absl::Duration retention = absl::Hours(1);
    absl::Duration ageing = absl::Seconds(10);
    absl::Duration queue_timeout = absl::InfiniteDuration();
    absl::Duration run_timeout = absl::InfiniteDuration();
    absl::Duration idle_timeout = absl::Minutes(5);
    absl::Duration drain = absl::Seconds(25);
    LogFormat log_format = LogFormat::kText;
    // Serves one parent, briefly. Overrides `listen`, `http`, `allow_replace` and `idle_timeout`.
    bool is_private = false;
  };

  // Starts to serve. Returns InvalidArgument, NotFound or FailedPrecondition for options that
  // cannot work.
  static absl::StatusOr<std::unique_ptr<Daemon>> Start(Options options, kernels::Inventory devices);
  virtual ~Daemon() = default;

  // Returns the address that a gRPC client dials.
  virtual const std::string& target() const = 0;
  // Returns HOST:PORT, or an empty string if the daemon serves no HTTP.
  virtual const std::string& http_address() const = 0;

  // Enforces timeouts and expiry as of `now`. Call it ten times a second.
  virtual void Tick(absl::Time now) = 0;

  // FairQueue readiness off and refuses new work.
  virtual void Drain() = 0;
  // Returns whether a job, an upload or a download is in progress.
  virtual bool busy() = 0;
  // Returns the error of a GPU that has failed, or OK. After such a failure, the process should
  // exit.
  virtual absl::Status failure() = 0;
};

}  // namespace ballast::server
