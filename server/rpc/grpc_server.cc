#include "server/rpc/grpc_server.h"

#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"

#include "server/rpc/reflection_limit.h"

namespace ballast::server {
namespace {

constexpr char kServiceName[] = "ballast.v1.Ballast";
// By default a client that pings more often than every five minutes is disconnected.
constexpr int kLeastClientPingIntervalMs = 5'000;
// The server's own pings find vanished clients, whose calls would otherwise hold threads for hours.
constexpr int kPingIntervalMs = 60'000;
constexpr int kPingTimeoutMs = 120'000;

void Configure(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // gRPC would unpack a message before it looked at its size.
  for (const grpc_compression_algorithm algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP}) {
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  }
  // Otherwise two daemons would share a port, and a dataset's parts be scattered between them.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kLeastClientPingIntervalMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  std::vector<decltype(MakeReflectionLimit())> interceptors;
  interceptors.push_back(MakeReflectionLimit());
  builder.experimental().SetInterceptorCreators(std::move(interceptors));
}

absl::Status Taken(const Endpoint& endpoint) {
  return absl::UnavailableError(absl::StrCat("cannot listen on ", endpoint.ToString(),
                                             ": the address is taken, or cannot be bound here"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const Options& options,
                                                              grpc::Service& service) {
  const Endpoint& endpoint = options.endpoint;
  // gRPC would unlink another daemon's socket.
  if (endpoint.is_unix() && IsListening(endpoint.socket_path)) return Taken(endpoint);

  static std::once_flag standard_services;
  std::call_once(standard_services, [] {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });
  std::unique_ptr<GrpcServer> server(new GrpcServer);
  grpc::ServerBuilder builder;
  Configure(builder);
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(options.buffer_bytes));
  builder.AddListeningPort(endpoint.ToString(), options.credentials, &server->port_);
  builder.RegisterService(&service);
  server->server_ = builder.BuildAndStart();
  if (server->server_ == nullptr) return Taken(endpoint);
  server->server_->GetHealthCheckService()->SetServingStatus(kServiceName, true);
  return server;
}

GrpcServer::GrpcServer() = default;
GrpcServer::~GrpcServer() = default;

void GrpcServer::ReportUnhealthy() { server_->GetHealthCheckService()->Shutdown(); }

void GrpcServer::Stop(std::chrono::milliseconds grace) {
  server_->Shutdown(std::chrono::system_clock::now() + grace);
}

}  // namespace ballast::server
