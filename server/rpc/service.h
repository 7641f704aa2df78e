#pragma once

#include <functional>
#include <memory>

#include "ballast/v1/server_info.pb.h"
#include "server/auth/authenticator.h"
#include "server/jobs/jobs.h"
#include "server/metrics/metrics.h"
#include "server/rpc/streams.h"
#include "server/store/datasets.h"

namespace grpc {
class Service;
}

namespace ballast::server {

// What the service's handlers call. Each part outlives the service.
struct ServiceParts {
  const Authenticator& callers;
  Streams& streams;
  Datasets& datasets;
  Jobs& jobs;
  Metrics& metrics;
  std::function<v1::ServerInfo()> describe;
};

// ballast.v1.Ballast. No exception leaves a handler.
std::unique_ptr<grpc::Service> MakeService(ServiceParts parts);

}  // namespace ballast::server
