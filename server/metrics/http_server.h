#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace ballast::server {

// Serves /metrics over plain HTTP until it is destroyed.
class HttpServer {
 public:
  // `address` is HOST:PORT, where port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(
      const std::string& address, const std::shared_ptr<prometheus::Collectable>& metrics);
  ~HttpServer();

  int port() const;

 private:
  explicit HttpServer(const std::string& address);

  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace ballast::server
