// The gRPC plumbing behind Client.

#pragma once

#include <atomic>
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
#include "client/cpp/credentials.h"
#include "client/cpp/options.h"

namespace ballast::client {

// One try at a call, which `stop` cancels.
class Attempt {
 public:
  explicit Attempt(const std::stop_token& stop) : cancel_(stop, [this] { context_.TryCancel(); }) {}

  grpc::ClientContext* context() { return &context_; }

  // Records that this attempt got further than the last, which restarts the time allowed for
  // retries.
  void Advance() { advanced_ = true; }
  bool advanced() const { return advanced_; }
  // Records that the call cannot be tried again.
  void MakeLast() { last_ = true; }
  bool last() const { return last_; }

 private:
  grpc::ClientContext context_;
  std::stop_callback<std::function<void()>> cancel_;
  bool advanced_ = false;
  bool last_ = false;
};

// Converts gRPC's status. A call that timed out, or that the daemon or a proxy cut off, becomes
// Unavailable like one whose connection broke. The message names a proxy if one is the likely
// cause.
absl::Status FromGrpc(const grpc::Status& status);
// Returns whether FromGrpc took the failure for a reset by a proxy.
bool IsProxyReset(const absl::Status& status);
// Returns whether FromGrpc took the failure for a proxy's refusal of a large request.
bool IsTooLargeForProxy(const absl::Status& status);

// A channel to one daemon, with its credentials and its policy for retries. Thread-safe.
class Connection {
 public:
  using Stub = v1::Ballast::Stub;

  static absl::StatusOr<std::shared_ptr<const Connection>> Open(const std::string& address,
                                                                const Options& options);

  // Connects to the daemon that advertises that address, and that is behind the same balancer as
  // this one. Unavailable if it is not reached.
  absl::StatusOr<std::shared_ptr<const Connection>> OpenReplica(
      const std::string& advertised) const;

  Stub& stub() const { return *stub_; }
  const v1::ServerInfo& server_info() const { return server_info_; }

  bool retries() const { return options_.patience.count() > 0; }

  // Gives a call the token, if there is one. Retry does so for the attempts that it makes.
  void Authorize(grpc::ClientContext& context) const;

  // Tries again, after ever longer pauses, while `call` returns Unavailable; that error then names
  // the daemon. Cancelled if `stop` ended it.
  absl::Status Retry(const std::stop_token& stop,
                     const std::function<absl::Status(Attempt&)>& call) const;

  template <typename Request, typename Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  // Makes a unary call, with retries.
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request) const {
    Response response;
    RETURN_IF_ERROR(
        Retry({}, [&](Attempt& attempt) { return CallOnce(attempt, method, request, response); }));
    return response;
  }

  // Does the same for a deletion, which may have worked although its answer was lost.
  template <typename Request, typename Response>
  absl::Status Delete(Method<Request, Response> method, const std::string& id) const {
    Request request;
    request.set_id(id);
    Response response;
    int attempts = 0;
    return Retry({}, [&](Attempt& attempt) {
      const absl::Status status = CallOnce(attempt, method, request, response);
      return ++attempts > 1 && absl::IsNotFound(status) ? absl::OkStatus() : status;
    });
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kCallTimeout{60};

  template <typename Request, typename Response>
  absl::Status CallOnce(Attempt& attempt, Method<Request, Response> method, const Request& request,
                        Response& response) const {
    attempt.context()->set_deadline(std::chrono::system_clock::now() + kCallTimeout);
    return FromGrpc((stub().*method)(attempt.context(), request, &response));
  }

  // Dials `target`, whose certificate must be for address_, and asks who is there.
  absl::Status Dial(const std::string& target);
  // Moves to the daemon's own address, if it asks for that and answers there.
  void Pin();

  std::string address_;
  Options options_;
  Credentials credentials_;
  std::unique_ptr<Stub> stub_;
  v1::ServerInfo server_info_;
  // After a call has given up, no call is retried until this time, so that cleaning up does not
  // wait as long again.
  mutable std::atomic<Clock::time_point> no_retries_until_{};
};

// Makes a request whose only field is an id.
template <typename Request>
Request RequestFor(const std::string& id) {
  Request request;
  request.set_id(id);
  return request;
}

}  // namespace ballast::client
