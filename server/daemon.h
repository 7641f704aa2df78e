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

namespace ballast::server {

// The whole of ballastd but its flags and signals. It serves until it is destroyed, which cancels
// its jobs and removes its temporary files.
class Daemon {
 public:
  static constexpr char kDefaultHttp[] = "127.0.0.1:9464";

  // docs/operations.md explains each, under the name of its flag.
  struct Options {
    std::string listen = "127.0.0.1:50051";
    std::optional<std::string> http;  // Empty for none. Unset for kDefaultHttp, if that is free.
    bool allow_unauthenticated = false;
    std::filesystem::path state_dir;  // Empty for a temporary one.
    std::vector<std::string> allow;
    int threads = UsableCores();
    int workers = 4;
    int max_queued_jobs = 1024;
    std::optional<int64_t> device_memory;
    int64_t host_memory = UsableMemoryBytes() / 4 * 3;
    absl::Duration retention = absl::Hours(1);
    // Serves one parent, briefly. Overrides `listen`, `http` and `allow`.
    bool is_private = false;
  };

  // InvalidArgument, NotFound or FailedPrecondition for options that cannot work.
  static absl::StatusOr<std::unique_ptr<Daemon>> Start(Options options, kernels::Inventory devices);
  virtual ~Daemon() = default;

  // What a gRPC client dials.
  virtual const std::string& target() const = 0;
  // HOST:PORT, or empty if it serves no HTTP.
  virtual const std::string& http_address() const = 0;

  // Deletes the jobs and datasets that have expired by `now`. Call it every few seconds.
  virtual void Expire(absl::Time now) = 0;
};

}  // namespace ballast::server
