#pragma once

#include <functional>
#include <memory>

#include "ballast/v1/server_info.pb.h"
#include "base/thread_pool.h"
#include "server/auth/authenticator.h"
#include "server/jobs/job_manager.h"
#include "server/metrics/metrics.h"
#include "server/rpc/stream_tracker.h"
#include "server/store/dataset_store.h"

namespace grpc {
class Service;
}

namespace ballast::server {

// The objects that the service's handlers call. Each must outlive the service.
struct ServiceDependencies {
  const Authenticator& authenticator;
  StreamTracker& streams;
  DatasetStore& datasets;
  JobManager& jobs;
  Metrics& metrics;
  ThreadPool& pool;
  std::function<v1::ServerInfo()> describe;
};

// Makes the ballast.v1.Ballast service. No exception leaves its handlers.
std::unique_ptr<grpc::Service> MakeService(ServiceDependencies deps);

}  // namespace ballast::server
