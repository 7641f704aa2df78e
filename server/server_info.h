// Describes the daemon to its callers, to its log and to Prometheus.

#pragma once

#include "ballast/v1/server_info.pb.h"
#include "server/daemon.h"
#include "server/jobs/job_manager.h"
#include "server/metrics/metrics.h"
#include "server/rpc/stream_tracker.h"
#include "server/scheduler/scheduler.h"

namespace ballast::server {

// Fills in every field but the boot id, the address and the caller.
v1::ServerInfo Describe(const Daemon::Options& options, const Scheduler& scheduler);

void LogDevices(const v1::ServerInfo& info);

// Registers the gauges that are read from these objects at each scrape.
void Observe(const Daemon::Options& options, JobManager& jobs, const StateFolder& folder,
             const Journal& journal, const StreamTracker& streams, Metrics& metrics);

}  // namespace ballast::server
