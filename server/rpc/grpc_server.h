#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"

#include "base/arithmetic.h"
#include "server/rpc/endpoint.h"

namespace grpc {
class Server;
class ServerCredentials;
class Service;
}  // namespace grpc

namespace ballast::server {

// The default limit of gRPC's clients too.
inline constexpr int kMaxMessageBytes = 4 * kMiB;

// Serves a service, with the standard health and reflection services beside it.
class GrpcServer {
 public:
  struct Options {
    Endpoint endpoint;
    std::shared_ptr<grpc::ServerCredentials> credentials;
    // gRPC receives a whole message before it looks at its size. Past this it resets streams.
    int64_t buffer_bytes = 0;
  };

  // `service` must outlive the server. Unavailable if the address is taken.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(const Options& options,
                                                           grpc::Service& service);
  ~GrpcServer();

  int port() const { return port_; }

  // Makes health checks answer NOT_SERVING.
  void ReportUnhealthy();
  // Refuses new calls, cancels those still running after `grace`, and waits for their handlers.
  void Stop(std::chrono::milliseconds grace);

 private:
  GrpcServer();

  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
};

}  // namespace ballast::server
