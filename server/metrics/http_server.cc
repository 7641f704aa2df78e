#include "server/metrics/http_server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace ballast::server {
namespace {

constexpr int kIdleSeconds = 30;
constexpr int kMaxHeaderBytes = 16'384;
constexpr char kText[] = "text/plain; charset=utf-8";
constexpr char kMetricsText[] = "text/plain; version=0.0.4; charset=utf-8";

void Reply(evhttp_request* request, int code, const char* type, std::string_view body) {
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  }
  evhttp_send_reply(request, code, nullptr, nullptr);
}

int PortOf(int socket) {
  sockaddr_in6 address = {};  // An IPv4 address has its port in the same place.
  socklen_t size = sizeof(address);
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(std::string host, int port,
                                                              Pages pages) {
  absl::Status taken =
      absl::UnavailableError(absl::StrCat("cannot serve HTTP on ", host, ":", port,
                                          ": the port is taken, or the host is not this machine"));
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  event_set_log_callback([](int /*severity*/, const char* /*message*/) {});

  std::unique_ptr<HttpServer> server(new HttpServer(std::move(pages)));
  event_base* events = server->events_;
  evhttp* http = server->http_ = events == nullptr ? nullptr : evhttp_new(events);
  if (http == nullptr || !server->stop_.valid()) return absl::InternalError("cannot serve HTTP");
  evhttp_bound_socket* socket = evhttp_bind_socket_with_handle(http, host.c_str(), port);
  if (socket == nullptr) return taken;
  server->port_ = PortOf(evhttp_bound_socket_get_fd(socket));

  evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_timeout(http, kIdleSeconds);
  evhttp_set_max_headers_size(http, kMaxHeaderBytes);
  evhttp_set_max_body_size(http, 0);
  const auto answer = [](evhttp_request* request, void* self) {
    static_cast<const HttpServer*>(self)->Answer(request);
  };
  evhttp_set_gencb(http, answer, server.get());
  const auto stop = [](int /*descriptor*/, short /*what*/, void* loop) {
    event_base_loopbreak(static_cast<event_base*>(loop));
  };
  server->on_stop_ = event_new(events, server->stop_.get(), EV_READ, stop, events);
  event_add(server->on_stop_, nullptr);
  server->thread_ = std::thread([events] { event_base_dispatch(events); });
  return server;
}

HttpServer::HttpServer(Pages pages)
    : pages_(std::move(pages)), stop_(eventfd(0, EFD_CLOEXEC)), events_(event_base_new()) {}

HttpServer::~HttpServer() {
  if (thread_.joinable()) {
    eventfd_write(stop_.get(), 1);
    thread_.join();
  }
  if (on_stop_ != nullptr) event_free(on_stop_);
  if (http_ != nullptr) evhttp_free(http_);
  if (events_ != nullptr) event_base_free(events_);
}

void HttpServer::Answer(evhttp_request* request) const {
  const char* given = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  const std::string_view path = given == nullptr ? "" : given;
  if (path == "/metrics") {
    Reply(request, HTTP_OK, kMetricsText, pages_.metrics());
  } else if (path == "/healthz" || path == "/readyz") {
    const absl::Status status = path == "/readyz" ? pages_.readiness() : absl::OkStatus();
    Reply(request, status.ok() ? HTTP_OK : HTTP_SERVUNAVAIL, kText,
          absl::StrCat(status.ok() ? "ok" : status.message(), "\n"));
  } else {
    Reply(request, HTTP_NOTFOUND, kText, "the pages are /metrics, /healthz and /readyz\n");
  }
}

}  // namespace ballast::server
