#include "client/cpp/connection.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/support/channel_arguments.h"

#include "base/arithmetic.h"

namespace ballast::client {
namespace {

using std::chrono::milliseconds;

constexpr std::chrono::seconds kConnectTimeout(5);
constexpr int kMostRetries = 5;
constexpr milliseconds kFirstPause(50);
// Chunks are small, but a job lists every column and class of its table.
constexpr int kLargestResponseBytes = 256 * kMiB;
// Often enough to notice a lost host during a long job, and as often as gRPC servers allow.
constexpr milliseconds kKeepaliveInterval = std::chrono::minutes(5);

bool IsOnThisMachine(std::string_view address) {
  for (const char* scheme : {"dns:///", "ipv4:", "ipv6:"}) absl::ConsumePrefix(&address, scheme);
  constexpr std::array kPrefixes = {"unix:", "unix-abstract:", "localhost:", "127.", "[::1]"};
  return std::ranges::any_of(kPrefixes, [&](const char* at) { return address.starts_with(at); });
}

std::shared_ptr<grpc::Channel> MakeChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kLargestResponseBytes);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveInterval.count());
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 2 * kFirstPause.count());
  // gRPC's own retries would buffer uploads, and cannot resume a stream.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  if (IsOnThisMachine(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

// gRPC's account of a failed connection ends with its cause, such as "Connection refused".
std::string Cause(const grpc::Status& status) {
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) {
    return absl::StrCat("no answer in ", kConnectTimeout.count(), " s");
  }
  if (status.error_code() == grpc::UNIMPLEMENTED) return "another service answers there";
  const std::string message = status.error_message();
  if (message.starts_with("errors resolving")) return "unknown host";
  const size_t colon = message.rfind(": ");
  return colon == std::string::npos ? message : message.substr(colon + 2);
}

void Pause(milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
}

}  // namespace

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

absl::StatusOr<std::shared_ptr<const Connection>> Connection::Open(const std::string& address) {
  if (address.find(':') == std::string::npos || address.starts_with("http://") ||
      address.starts_with("https://")) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", address, "' is not a daemon's address: use HOST:PORT or unix:PATH"));
  }
  auto connection = std::make_shared<Connection>();
  connection->address_ = address;
  connection->stub_ = v1::Ballast::NewStub(MakeChannel(address));

  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kConnectTimeout);
  const grpc::Status status =
      connection->stub_->GetServerInfo(&context, {}, &connection->server_info_);
  if (!status.ok()) {
    return absl::UnavailableError(absl::StrCat("cannot reach ballastd at ", address, " (",
                                               Cause(status),
                                               "); check the address and that it is running"));
  }
  return connection;
}

absl::Status Connection::Try(const std::stop_token& stop,
                             const std::function<absl::Status(Attempt&)>& call) const {
  Attempt attempt(stop);
  absl::Status status = call(attempt);
  if (!status.ok() && stop.stop_requested()) return absl::CancelledError("interrupted");
  if (!absl::IsUnavailable(status)) return status;
  return absl::UnavailableError(
      absl::StrCat("ballastd at ", address_, " is unavailable: ", status.message()));
}

absl::Status Connection::Retry(const std::stop_token& stop,
                               const std::function<absl::Status(Attempt&)>& call) const {
  for (int retries = 0;; ++retries) {
    const absl::Status status = Try(stop, [&](Attempt& attempt) {
      absl::Status outcome = call(attempt);
      if (attempt.advanced()) retries = 0;
      return outcome;
    });
    if (!absl::IsUnavailable(status) || retries == kMostRetries) return status;
    Pause(kFirstPause * (1 << retries), stop);
  }
}

}  // namespace ballast::client
