#include "server/daemon.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/impl/service_type.h"

#include "base/status_macros.h"
#include "base/version.h"
#include "server/jobs/wire_text.h"
#include "server/metrics/http_server.h"
#include "server/service/grpc_server.h"
#include "server/service/service.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;

// Long enough for watchers to hear what became of their jobs.
constexpr std::chrono::milliseconds kShutdownGrace(1000);
// A private daemon's GPU is cold. Its start takes about as long as the CPU does over this much.
constexpr double kOperationsWorthStartingGpu = 1e10;

Scheduler::Options SchedulerOptions(const Daemon::Options& daemon) {
  Scheduler::Options options;
  options.gpu_memory = daemon.device_memory.value_or(options.gpu_memory);
  options.cpu_memory = std::min(options.gpu_memory, daemon.host_memory);
  if (daemon.is_private) options.least_gpu_operations = kOperationsWorthStartingGpu;
  return options;
}

absl::StatusOr<Endpoint> PermittedEndpoint(std::string_view text, const Daemon::Options& options) {
  ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::Parse(text));
  if (endpoint.is_local() || options.allow_unauthenticated) return endpoint;
  return absl::InvalidArgumentError(
      absl::StrCat("other machines could reach ", text,
                   ", and the daemon does not authenticate its callers. Listen on loopback, or add "
                   "--allow-unauthenticated if the network is trusted"));
}

absl::StatusOr<std::optional<Endpoint>> HttpEndpoint(const Daemon::Options& options) {
  const std::string address = options.http.value_or(Daemon::kDefaultHttp);
  if (address.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(Endpoint endpoint, PermittedEndpoint(address, options));
  if (endpoint.is_unix()) return absl::InvalidArgumentError("--http takes HOST:PORT, or off");
  return endpoint;
}

void AddDevices(const Scheduler& scheduler, v1::ServerInfo& info) {
  for (const Scheduler::Usage& usage : scheduler.usage()) {
    v1::Device& device = *info.add_devices();
    device.set_id(usage.info.id);
    device.set_name(WireText(usage.info.name));
    device.set_memory_bytes(usage.capacity_bytes);
    device.set_compute_units(usage.info.compute_units);
    device.set_gpu(usage.info.is_gpu);
    device.set_running_jobs(usage.leases);
  }
  for (const auto& [backend, reason] : scheduler.absent()) {
    v1::AbsentBackend& absent = *info.add_absent_backends();
    absent.set_backend(BackendName(backend));
    absent.set_reason(WireText(reason));
  }
}

class RunningDaemon final : public Daemon {
 public:
  RunningDaemon(Options options, kernels::Inventory devices, AllowList allowed)
      : options_(std::move(options)),
        allowed_(std::move(allowed)),
        pool_(options_.threads),
        scheduler_(std::move(devices), pool_, SchedulerOptions(options_)),
        metrics_(std::make_shared<Metrics>(scheduler_)),
        datasets_(options_.retention),
        jobs_({.workers = options_.workers,
               .max_queued = options_.max_queued_jobs,
               .host_memory = options_.host_memory,
               .retention = options_.retention},
              scheduler_, pool_, *metrics_) {}

  ~RunningDaemon() override {
    if (grpc_ == nullptr) return;
    grpc_->ReportUnhealthy();
    jobs_.Stop();
    grpc_->Stop(options_.is_private ? std::chrono::milliseconds(0) : kShutdownGrace);
  }

  absl::Status Open() {
    ASSIGN_OR_RETURN(const Endpoint endpoint, ChooseEndpoint());
    ASSIGN_OR_RETURN(const std::optional<Endpoint> http, HttpEndpoint(options_));
    RETURN_IF_ERROR(OpenStateFolder());
    if (http) RETURN_IF_ERROR(ServeHttp(*http));
    RETURN_IF_ERROR(ServeGrpc(endpoint));
    if (!options_.is_private) scheduler_.Warm(DeviceName());
    LogStart();
    return absl::OkStatus();
  }

  const std::string& target() const override { return target_; }
  const std::string& http_address() const override { return http_address_; }

  void Expire(absl::Time now) override {
    jobs_.Expire(now);
    datasets_.Expire(now);
  }

 private:
  absl::StatusOr<fs::path> MakeTemporaryFolder(const fs::path& parent) {
    ASSIGN_OR_RETURN(std::unique_ptr<TemporaryFolder> folder, TemporaryFolder::Create(parent));
    return temporary_.emplace_back(std::move(folder))->path();
  }

  absl::StatusOr<Endpoint> ChooseEndpoint() {
    if (!options_.is_private) return PermittedEndpoint(options_.listen, options_);
    ASSIGN_OR_RETURN(fs::path folder, MakeTemporaryFolder(TemporaryFolder::DefaultParent()));
    if (!FitsSocketAddress((folder / "socket").native())) {
      ASSIGN_OR_RETURN(folder, MakeTemporaryFolder("/tmp"));
    }
    return Endpoint{.socket_path = folder / "socket"};
  }

  absl::Status OpenStateFolder() {
    fs::path path = options_.state_dir;
    if (path.empty()) {
      if (temporary_.empty()) {
        RETURN_IF_ERROR(MakeTemporaryFolder(TemporaryFolder::DefaultParent()).status());
      }
      path = temporary_.front()->path() / "state";
    }
    ASSIGN_OR_RETURN(folder_, StateFolder::Open(path));
    return absl::OkStatus();
  }

  absl::Status ServeHttp(const Endpoint& endpoint) {
    absl::StatusOr<std::unique_ptr<HttpServer>> server =
        HttpServer::Start(endpoint.ToString(), metrics_);
    if (!server.ok() && !options_.http) {
      LOG(WARNING) << server.status().message() << ". Metrics are off; --http names another port";
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(http_, std::move(server));
    http_address_ = endpoint.Target(http_->port());
    return absl::OkStatus();
  }

  absl::Status ServeGrpc(const Endpoint& endpoint) {
    service_ = MakeService({.storage = {allowed_, *folder_, datasets_},
                            .jobs = jobs_,
                            .metrics = *metrics_,
                            .describe = [this] { return Describe(); }});
    const std::lock_guard lock(target_mutex_);  // A call may arrive before the port is known.
    ASSIGN_OR_RETURN(grpc_, GrpcServer::Start(endpoint, *service_));
    target_ = endpoint.Target(grpc_->port());
    return absl::OkStatus();
  }

  v1::ServerInfo Describe() {
    v1::ServerInfo info;
    info.set_version(Version());
    info.set_boot_id(boot_id_);
    AddDevices(scheduler_, info);
    v1::Limits& limits = *info.mutable_limits();
    limits.set_max_message_bytes(kMaxMessageBytes);
    limits.set_host_memory_bytes(options_.host_memory);
    limits.set_max_queued_jobs(options_.max_queued_jobs);
    limits.set_retention_seconds(absl::ToInt64Seconds(options_.retention));
    limits.set_threads(options_.threads);
    const std::lock_guard lock(target_mutex_);
    info.set_address(WireText(target_));
    return info;
  }

  void LogStart() {
    const v1::ServerInfo info = Describe();
    for (const v1::Device& device : info.devices()) {
      LOG(INFO) << "device " << device.id() << ": " << device.name() << ", "
                << device.memory_bytes() / kMiB << " MiB for jobs";
    }
    for (const v1::AbsentBackend& absent : info.absent_backends()) {
      LOG(INFO) << "no " << absent.backend() << " device: " << absent.reason();
    }
    if (http_ != nullptr) LOG(INFO) << "metrics at http://" << http_address_ << "/metrics";
    LOG(INFO) << "ballastd " << Version() << " is listening on " << target_;
  }

  // Each member may use those above it.
  const Options options_;
  const std::string boot_id_ = NewId();
  const AllowList allowed_;
  std::vector<std::unique_ptr<TemporaryFolder>> temporary_;
  std::unique_ptr<StateFolder> folder_;
  ThreadPool pool_;
  Scheduler scheduler_;
  const std::shared_ptr<Metrics> metrics_;
  Datasets datasets_;
  Jobs jobs_;
  std::mutex target_mutex_;
  std::string target_;  // Written once, under target_mutex_.
  std::string http_address_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<HttpServer> http_;
  std::unique_ptr<GrpcServer> grpc_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(Options options, kernels::Inventory devices) {
  if (options.is_private) {
    options.http = "";
    options.allow = {"/", "s3://", "gs://", "abfs://"};
  }
  ASSIGN_OR_RETURN(AllowList allowed, AllowList::Create(options.allow));
  auto daemon =
      std::make_unique<RunningDaemon>(std::move(options), std::move(devices), std::move(allowed));
  RETURN_IF_ERROR(daemon->Open());
  return daemon;
}

}  // namespace ballast::server
