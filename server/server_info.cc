#include "server/server_info.h"

#include <string>

#include "absl/time/clock.h"

#include "base/version.h"
#include "server/convert/wire_text.h"
#include "server/log/log.h"
#include "server/rpc/grpc_server.h"

namespace ballast::server {

v1::ServerInfo Describe(const Daemon::Options& options, const Scheduler& scheduler) {
  v1::ServerInfo info;
  info.set_version(Version());
  info.set_durable(!options.state_dir.empty());
  info.set_pin_address(!options.advertise.empty());
  for (const Scheduler::Usage& usage : scheduler.usage()) {
    v1::Device& device = *info.add_devices();
    device.set_id(usage.info.id);
    const std::string remark = usage.unusable.empty() ? "" : ", unusable: " + usage.unusable;
    device.set_name(WireText(usage.info.name + remark));
    device.set_memory_bytes(usage.capacity_bytes);
    device.set_compute_units(usage.info.compute_units);
    device.set_gpu(usage.info.is_gpu);
    device.set_running_jobs(usage.leases);
    device.set_same_as(usage.same_as);
  }
  for (const auto& [backend, reason] : scheduler.absent()) {
    v1::AbsentBackend& absent = *info.add_absent_backends();
    absent.set_backend(BackendName(backend));
    absent.set_reason(WireText(reason));
  }
  v1::Limits& limits = *info.mutable_limits();
  limits.set_max_message_bytes(kMaxMessageBytes);
  limits.set_host_memory_bytes(options.host_memory);
  limits.set_max_queued_jobs(options.max_queued_jobs);
  limits.set_retention_seconds(absl::ToInt64Seconds(options.retention));
  limits.set_threads(options.threads);
  limits.set_disk_bytes(options.disk_quota);
  limits.set_max_streams(options.max_streams);
  if (options.idle_timeout != absl::InfiniteDuration()) {
    limits.set_idle_timeout_seconds(absl::ToDoubleSeconds(options.idle_timeout));
  }
  return info;
}

void LogDevices(const v1::ServerInfo& info) {
  for (const v1::Device& device : info.devices()) {
    LogInfo("found a device", {{"device", device.id()},
                               {"name", device.name()},
                               {"bytes", std::to_string(device.memory_bytes())},
                               {"same_as", device.same_as()}});
  }
  for (const v1::AbsentBackend& absent : info.absent_backends()) {
    LogInfo("found no device", {{"backend", absent.backend()}, {"reason", absent.reason()}});
  }
}

void Observe(const Daemon::Options& options, JobManager& jobs, const StateFolder& folder,
             const Journal& journal, const StreamTracker& streams, Metrics& metrics) {
  const JobQueue& queue = jobs.runner().queue();
  const HostMemory& memory = jobs.runner().memory();
  metrics.Observe("ballast_queued_jobs", "Jobs waiting for a worker.",
                  [&] { return queue.load().queued; });
  metrics.Observe("ballast_max_queued_jobs", "Jobs that may wait for a worker.",
                  [&] { return options.max_queued_jobs; });
  metrics.Observe("ballast_running_jobs", "Jobs with a worker.",
                  [&] { return queue.load().running; });
  metrics.Observe("ballast_queue_oldest_seconds", "The longest that a queued job has waited.",
                  [&] { return absl::ToDoubleSeconds(queue.load().oldest); });
  metrics.Observe("ballast_host_reserved_bytes", "Memory promised to jobs, or held by results.",
                  [&] { return memory.reserved(); });
  metrics.Observe("ballast_host_capacity_bytes", "Memory that jobs and results may share.",
                  [&] { return memory.capacity(); });
  metrics.Observe("ballast_disk_used_bytes", "What datasets, jobs and results count for on disk.",
                  [&] { return folder.used_bytes(); });
  metrics.Observe("ballast_disk_available_bytes", "Room for more, within the quota and the disk.",
                  [&] { return folder.available_bytes(); });
  metrics.Observe("ballast_journal_errors_total", "Changes that the journal could not record.",
                  [&] { return journal.errors(); });
  metrics.Observe("ballast_open_streams", "Uploads, watches and downloads in progress.",
                  [&] { return streams.open(); });
  metrics.Observe("ballast_start_time_seconds", "When the daemon started, since the Unix epoch.",
                  [start = absl::ToUnixSeconds(absl::Now())] { return start; });
}

}  // namespace ballast::server
