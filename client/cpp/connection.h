// The gRPC plumbing behind Client.

#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "grpcpp/client_context.h"

#include "ballast/v1/service.grpc.pb.h"
#include "base/status_macros.h"

namespace ballast::client {

// One try at a call, which `stop` cancels.
class Attempt {
 public:
  explicit Attempt(const std::stop_token& stop) : cancel_(stop, [this] { context_.TryCancel(); }) {}

  grpc::ClientContext* context() { return &context_; }

  // Says that this try got further than the last, so that the count of failures starts again.
  void Advance() { advanced_ = true; }
  bool advanced() const { return advanced_; }

 private:
  grpc::ClientContext context_;
  std::stop_callback<std::function<void()>> cancel_;
  bool advanced_ = false;
};

absl::Status FromGrpc(const grpc::Status& status);

// Thread-safe.
class Connection {
 public:
  using Stub = v1::Ballast::Stub;

  static absl::StatusOr<std::shared_ptr<const Connection>> Open(const std::string& address);

  Stub& stub() const { return *stub_; }
  const v1::ServerInfo& server_info() const { return server_info_; }

  // Makes one attempt. Cancelled if `stop` ended it; an Unavailable error names the daemon.
  absl::Status Try(const std::stop_token& stop,
                   const std::function<absl::Status(Attempt&)>& call) const;

  // Tries again, after ever longer pauses, while `call` returns Unavailable.
  absl::Status Retry(const std::stop_token& stop,
                     const std::function<absl::Status(Attempt&)>& call) const;

  // A unary call, with retries.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request) const {
    Response response;
    RETURN_IF_ERROR(Retry({}, [&](Attempt& attempt) {
      attempt.context()->set_deadline(std::chrono::system_clock::now() + kCallTimeout);
      return FromGrpc((stub().*method)(attempt.context(), request, &response));
    }));
    return response;
  }

 private:
  static constexpr std::chrono::seconds kCallTimeout{60};

  std::string address_;
  std::unique_ptr<Stub> stub_;
  v1::ServerInfo server_info_;
};

// A request whose only field is an id.
template <typename Request>
Request RequestFor(const std::string& id) {
  Request request;
  request.set_id(id);
  return request;
}

}  // namespace ballast::client
