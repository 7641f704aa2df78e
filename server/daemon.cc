#include "server/daemon.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/impl/service_type.h"

#include "base/status_macros.h"
#include "base/version.h"
#include "core/io/object_store/clients.h"
#include "core/resample/plan.h"
#include "server/addresses.h"
#include "server/convert/wire_text.h"
#include "server/jobs/free_memory.h"
#include "server/metrics/http_server.h"
#include "server/rpc/grpc_server.h"
#include "server/rpc/service.h"
#include "server/server_info.h"
#include "server/store/access/output_owners.h"
#include "server/store/temporary_folder.h"
#include "server/tasks/tasks.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;

// Long enough for watchers to hear what became of their jobs.
constexpr std::chrono::milliseconds kShutdownGrace(1000);
// A private daemon's GPU is cold. Its start takes about as long as the CPU does over this much.
constexpr double kOperationsWorthStartingGpu = 1e10;
// For the same reason, it borrows another GPU only for pieces of work that take this long.
constexpr double kSecondsWorthStartingGpu = 2;
// The network's buffers may take this part of the jobs' memory, on top of it.
constexpr int64_t kBufferDivisor = 16;
constexpr int64_t kLeastBufferBytes = 128 * kMiB;
constexpr absl::Duration kExpiryInterval = absl::Seconds(1);
constexpr int kLeastWorkers = 4;
// While one has the GPU, another reads or writes.
constexpr int kWorkersPerGpu = 2;

int DefaultWorkers(const kernels::Inventory& inventory) {
  std::map<kernels::Backend, int> gpus;  // Two back ends may see the same ones.
  int most = 0;
  for (const auto& device : inventory.devices) {
    most = std::max(most, gpus[device->info().backend] += device->info().is_gpu ? 1 : 0);
  }
  return std::max(kLeastWorkers, kWorkersPerGpu * most);
}

Scheduler::Options SchedulerOptions(const Daemon::Options& daemon) {
  Scheduler::Options options;
  options.gpu_memory = daemon.device_memory.value_or(options.gpu_memory);
  options.cpu_memory = std::min(options.gpu_memory, daemon.host_memory);
  options.ageing = daemon.ageing;
  if (daemon.is_private) {
    options.least_gpu_operations = kOperationsWorthStartingGpu;
    options.piece_limits.least_seconds = kSecondsWorthStartingGpu;
  }
  return options;
}

JobManager::Options JobOptions(const Daemon::Options& daemon) {
  return {.runner = {.queue = {.workers = *daemon.workers,
                               .max_queued = daemon.max_queued_jobs,
                               .ageing = daemon.ageing},
                     .host_memory = daemon.host_memory,
                     .generator = resample::kGeneratorVersion},
          .job_options = {daemon.retention, daemon.queue_timeout, daemon.run_timeout},
          .advertised = WireText(daemon.advertise),
          .administrators = {daemon.admin},
          .max_priority =
              daemon.max_priority.value_or(daemon.names_callers() ? 0 : JobManager::kMaxPriority)};
}

class RunningDaemon final : public Daemon {
 public:
  RunningDaemon(Options options, kernels::Inventory devices, AllowList allowed)
      : options_(std::move(options)),
        allowed_(std::move(allowed)),
        pool_(options_.threads, ReturnThreadsFreeMemory),
        scheduler_(std::move(devices), pool_, SchedulerOptions(options_)),
        metrics_(scheduler_),
        streams_(options_.max_streams, options_.idle_timeout) {}

  ~RunningDaemon() override {
    if (grpc_ != nullptr) {
      Drain();
      jobs_->runner().Stop();
      const bool stops_at_once = options_.is_private && failure().ok();
      grpc_->Stop(stops_at_once ? std::chrono::milliseconds(0) : kShutdownGrace);
      datasets_->SyncUnsealedParts().IgnoreError();
    }
    if (folder_ != nullptr) folder_->StopDeletingFiles();
  }

  // Checks all that it can before it touches the state folder or binds an address.
  absl::Status Open() {
    ASSIGN_OR_RETURN(const Addresses addresses,
                     options_.is_private ? PrivateAddresses() : ChooseAddresses(options_));
    ASSIGN_OR_RETURN(const auto credentials, MakeCredentials(options_.tls));
    ASSIGN_OR_RETURN(authenticator_,
                     Authenticator::Create({options_.token_file, !options_.tls.client_ca.empty(),
                                            ServesOwnUser() ? addresses.grpc.host : ""}));
    RETURN_IF_ERROR(OpenState());
    if (!options_.is_private) ForbidOwnFiles();
    if (addresses.http) RETURN_IF_ERROR(ServeHttp(*addresses.http));
    RETURN_IF_ERROR(Recover());
    RETURN_IF_ERROR(ServeGrpc(addresses.grpc, credentials));
    if (!options_.is_private) scheduler_.Warm(DeviceName());
    LogDevices(Info());
    LogInfo("serving", {{"version", std::string(Version())},
                        {"address", target_},
                        {"http", http_address_},
                        {"boot_id", boot_id_}});
    jobs_->runner().Start();
    started_ = true;
    return absl::OkStatus();
  }

  const std::string& target() const override { return target_; }
  const std::string& http_address() const override { return http_address_; }

  void Tick(absl::Time now) override {
    if (folder_->durable()) crash_marker_->WatchMemory(usable_memory_);
    jobs_->runner().Tick();
    streams_.Tick(now);
    if (absl::AbsDuration(now - last_expiry_) < kExpiryInterval) return;
    last_expiry_ = now;
    jobs_->Expire(now);
    datasets_->Expire(now);
    authenticator_->Reload();
    folder_->SetShared(authenticator_->are_several());
  }

  void Drain() override {
    jobs_->Drain();
    grpc_->ReportUnhealthy();
  }

  bool busy() override { return !jobs_->runner().queue().load().idle || streams_.any_moves_data(); }
  absl::Status failure() override { return jobs_->runner().failure(); }

 private:
  bool ServesOwnUser() const {
    return !options_.names_callers() && !options_.allow_unauthenticated;
  }

  absl::StatusOr<fs::path> MakeTemporaryFolder(const fs::path& parent) {
    ASSIGN_OR_RETURN(std::unique_ptr<TemporaryFolder> folder, TemporaryFolder::Create(parent));
    return temporary_.emplace_back(std::move(folder))->path();
  }

  absl::StatusOr<Addresses> PrivateAddresses() {
    ASSIGN_OR_RETURN(fs::path folder, MakeTemporaryFolder(TemporaryFolder::DefaultParent()));
    if (!FitsSocketAddress((folder / "socket").native())) {
      ASSIGN_OR_RETURN(folder, MakeTemporaryFolder("/tmp"));
    }
    return Addresses{.grpc = {.socket_path = folder / "socket"}};
  }

  absl::Status OpenState() {
    fs::path path = options_.state_dir;
    const bool durable = !path.empty();
    if (!durable) {
      if (temporary_.empty()) {
        RETURN_IF_ERROR(MakeTemporaryFolder(TemporaryFolder::DefaultParent()).status());
      }
      path = temporary_.front()->path() / "state";
    }
    ASSIGN_OR_RETURN(folder_, StateFolder::Open(path, {.quota = options_.disk_quota,
                                                       .durable = durable,
                                                       .caller_quota = options_.caller_quota}));
    folder_->SetShared(authenticator_->are_several());
    ASSIGN_OR_RETURN(journal_, Journal::Open(*folder_, options_.recover));
    ASSIGN_OR_RETURN(crash_marker_, CrashMarker::Open(*folder_));
    owners_.emplace(*folder_);
    datasets_.emplace(*folder_, *journal_, options_.retention, Administrators{options_.admin});
    const auto make = [this](const v1::JobSpec& spec, JobInputs& inputs) {
      return MakeTask(spec, {allowed_.For(inputs.caller()), *owners_, *folder_, inputs});
    };
    jobs_.emplace(JobOptions(options_),
                  JobRunner::Dependencies{scheduler_, pool_, metrics_, *folder_, *journal_,
                                          *crash_marker_, make},
                  *datasets_);
    return absl::OkStatus();
  }

  void ForbidOwnFiles() {
    const TlsFiles& tls = options_.tls;
    for (const fs::path& path :
         std::initializer_list<fs::path>{folder_->path(), options_.token_file, tls.key,
                                         tls.certificate, tls.client_ca, "/proc"}) {
      allowed_.Forbid(path);
    }
    for (const fs::path& path : io::StoreClients::CredentialPaths()) allowed_.Forbid(path);
  }

  absl::Status Recover() {
    RETURN_IF_ERROR(datasets_->Recover());
    RETURN_IF_ERROR(jobs_->Recover());
    folder_->DeleteUnreferencedFiles();
    if (folder_->durable()) {
      crash_marker_->InstallFaultHandlers();
      CrashMarker::InstallSignalStacks(pool_);
    }
    return absl::OkStatus();
  }

  absl::Status Readiness() const {
    return started_ ? jobs_->CheckAccepting() : absl::UnavailableError("the daemon is starting");
  }

  absl::Status ServeHttp(const Endpoint& endpoint) {
    Observe(options_, *jobs_, *folder_, *journal_, streams_, metrics_);
    metrics_.Observe("ballast_crashed", "1 if the last daemon went down by its own fault.",
                     [this] { return !crash_marker_->previous().empty(); });
    metrics_.Observe("ballast_ready", "1 while the daemon accepts jobs.",
                     [this] { return Readiness().ok(); });
    absl::StatusOr<std::unique_ptr<HttpServer>> server =
        HttpServer::Start(endpoint.host, endpoint.port,
                          {.metrics = [this] { return metrics_.Page(); },
                           .readiness = [this] { return Readiness(); }});
    if (!server.ok() && !options_.http) {
      LogWarning("metrics and probes are off; --http names another port",
                 {{"error", std::string(server.status().message())}});
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(http_, std::move(server));
    http_address_ = endpoint.Target(http_->port());
    return absl::OkStatus();
  }

  absl::Status ServeGrpc(const Endpoint& endpoint,
                         const std::shared_ptr<grpc::ServerCredentials>& credentials) {
    service_ = MakeService({*authenticator_, streams_, *datasets_, *jobs_, metrics_, pool_,
                            [this] { return Info(); }});
    const std::lock_guard lock(target_mutex_);  // A call may arrive before the port is known.
    const int64_t buffers = std::max(options_.host_memory / kBufferDivisor, kLeastBufferBytes);
    // gRPC does not say who is behind a Unix socket, so the socket's own mode keeps others out.
    std::optional<mode_t> mask;
    if (endpoint.is_unix() && ServesOwnUser()) mask = umask(S_IRWXG | S_IRWXO);
    const absl::Cleanup restore_mask = [&] {
      if (mask) umask(*mask);
    };
    ASSIGN_OR_RETURN(grpc_, GrpcServer::Start({endpoint, credentials, buffers}, *service_));
    authenticator_->SetPort(grpc_->port());
    target_ = endpoint.Target(grpc_->port());
    return absl::OkStatus();
  }

  v1::ServerInfo Info() {
    v1::ServerInfo info = Describe(options_, scheduler_);
    info.set_boot_id(boot_id_);
    const std::lock_guard lock(target_mutex_);
    info.set_address(WireText(options_.advertise.empty() ? target_ : options_.advertise));
    return info;
  }

  // Each member may use those above it.
  const Options options_;
  const std::string boot_id_ = NewId();
  const int64_t usable_memory_ = UsableMemoryBytes();
  AllowList allowed_;
  std::vector<std::unique_ptr<TemporaryFolder>> temporary_;
  std::unique_ptr<StateFolder> folder_;
  std::unique_ptr<Journal> journal_;
  std::unique_ptr<CrashMarker> crash_marker_;
  std::optional<OutputOwners> owners_;
  ThreadPool pool_;
  Scheduler scheduler_;
  Metrics metrics_;
  std::optional<DatasetStore> datasets_;
  std::optional<JobManager> jobs_;
  std::unique_ptr<Authenticator> authenticator_;
  StreamTracker streams_;
  absl::Time last_expiry_;
  std::atomic<bool> started_ = false;
  std::mutex target_mutex_;
  std::string target_;  // Written once, under target_mutex_.
  std::string http_address_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<HttpServer> http_;
  std::unique_ptr<GrpcServer> grpc_;
};

absl::Status CheckHasGpu(const kernels::Inventory& inventory) {
  const auto is_gpu = [&](const auto& device) {
    return device->info().is_gpu && !inventory.unusable.contains(device->info().id);
  };
  if (std::ranges::any_of(inventory.devices, is_gpu)) return absl::OkStatus();
  std::string message = "--require-gpu is set, but no GPU was found";
  for (const kernels::AbsentBackend& absent : inventory.absent) message += "; " + absent.reason;
  for (const auto& [id, reason] : inventory.unusable) {
    absl::StrAppend(&message, "; ", id, " cannot be used: ", reason);
  }
  return absl::FailedPreconditionError(message);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(Options options, kernels::Inventory devices) {
  if (options.require_gpu) RETURN_IF_ERROR(CheckHasGpu(devices));
  if (options.is_private) {
    options.http = "";
    options.idle_timeout = absl::InfiniteDuration();
    options.allow_replace = {"/", "s3://", "gs://", "abfs://"};
  }
  if (!options.workers) options.workers = DefaultWorkers(devices);
  ASSIGN_OR_RETURN(AllowList allowed,
                   AllowList::Create(options.allow, options.allow_read, options.allow_replace));
  if (!options.names_callers() && (allowed.names_callers() || !options.admin.empty())) {
    return absl::InvalidArgumentError(
        "--admin and {caller} need callers with names: give --token-file or --tls-client-ca");
  }
  auto daemon =
      std::make_unique<RunningDaemon>(std::move(options), std::move(devices), std::move(allowed));
  RETURN_IF_ERROR(daemon->Open());
  return daemon;
}

}  // namespace ballast::server
