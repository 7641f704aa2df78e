// What a daemon says of itself, to callers, to its log and to Prometheus.

#pragma once

#include "ballast/v1/server_info.pb.h"
#include "server/daemon.h"
#include "server/jobs/jobs.h"
#include "server/metrics/metrics.h"
#include "server/rpc/streams.h"
#include "server/scheduler/scheduler.h"

namespace ballast::server {

// All but its boot id, its address and the caller.
v1::ServerInfo Describe(const Daemon::Options& options, const Scheduler& scheduler);

void LogDevices(const v1::ServerInfo& info);

// Has the metrics read these at each scrape.
void Observe(const Daemon::Options& options, Jobs& jobs, const StateFolder& folder,
             const Journal& journal, const Streams& streams, Metrics& metrics);

}  // namespace ballast::server
