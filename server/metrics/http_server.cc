#include "server/metrics/http_server.h"

#include <exception>

#include "absl/strings/str_cat.h"
#include "prometheus/exposer.h"

namespace ballast::server {

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    const std::string& address, const std::shared_ptr<prometheus::Collectable>& metrics) {
  try {
    std::unique_ptr<HttpServer> server(new HttpServer(address));
    server->exposer_->RegisterCollectable(metrics);
    return server;
  } catch (const std::exception&) {  // Its text names no cause.
    return absl::UnavailableError(absl::StrCat(
        "cannot serve HTTP on ", address, ": the port is taken, or the host is not this machine"));
  }
}

HttpServer::HttpServer(const std::string& address)
    : exposer_(std::make_unique<prometheus::Exposer>(address)) {}

HttpServer::~HttpServer() = default;

int HttpServer::port() const { return exposer_->GetListeningPorts().front(); }

}  // namespace ballast::server
