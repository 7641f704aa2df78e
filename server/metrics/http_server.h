#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "absl/status/statusor.h"

#include "base/file_descriptor.h"

struct event;
struct event_base;
struct evhttp;
struct evhttp_request;

namespace ballast::server {

// Serves /metrics, /healthz and /readyz over plain HTTP, on one thread, until it is destroyed.
class HttpServer {
 public:
  struct Pages {
    std::function<std::string()> metrics;
    std::function<absl::Status()> readiness;
  };

  // An IPv6 `host` has its brackets. Port 0 picks a free one. Unavailable if it is taken.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(std::string host, int port, Pages pages);
  ~HttpServer();

  int port() const { return port_; }

 private:
  explicit HttpServer(Pages pages);

  void Answer(evhttp_request* request) const;

  const Pages pages_;
  const FileDescriptor stop_;  // Readable once the thread should end.
  event_base* const events_;
  evhttp* http_ = nullptr;
  event* on_stop_ = nullptr;
  int port_ = 0;
  std::thread thread_;
};

}  // namespace ballast::server
