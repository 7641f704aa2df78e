#include "client/cpp/connection.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <random>
#include <string_view>

#include "absl/strings/match.h"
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
constexpr milliseconds kFirstPause(50);
constexpr milliseconds kLongestPause(1000);
// Chunks are small, but a job lists every column and class of its table.
constexpr int kLargestResponseBytes = 256 * kMiB;
// To notice a lost host during a long job. The daemon allows it.
constexpr milliseconds kKeepaliveInterval = std::chrono::seconds(20);
// A balancer that chooses at random among ten daemons misses a given one this often once in 37,000.
constexpr int kMostRedials = 100;

constexpr char kResetAdvice[] =
    "the call was reset, most likely by a proxy in front of the daemon; raise the proxy's limits "
    "on a request's size and time, which nginx calls client_max_body_size and grpc_read_timeout";
constexpr char kTooLargeAdvice[] =
    "a proxy in front of the daemon refused the request as too large (HTTP 413); raise the "
    "proxy's limit, which nginx calls client_max_body_size";
// gRPC's words for an answer that is not gRPC. The HTTP status follows them.
constexpr std::string_view kHttpAnswer = "Received http2 header with status: ";

bool IsOnThisMachine(std::string_view address) {
  for (const char* scheme : {"dns:///", "ipv4:", "ipv6:"}) absl::ConsumePrefix(&address, scheme);
  constexpr std::array kPrefixes = {"unix:", "unix-abstract:", "localhost:", "127.", "[::1]"};
  return std::ranges::any_of(kPrefixes, [&](const char* at) { return address.starts_with(at); });
}

std::shared_ptr<grpc::Channel> MakeChannel(const std::string& address, const std::string& certified,
                                           const Credentials& credentials) {
  grpc::ChannelArguments arguments;
  if (credentials.tls && certified != address) {
    arguments.SetSslTargetNameOverride(certified.substr(certified.rfind('/') + 1));
  }
  arguments.SetMaxReceiveMessageSize(kLargestResponseBytes);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveInterval.count());
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveInterval.count());
  arguments.SetInt("grpc.http2.ping_timeout_ms", kKeepaliveInterval.count());
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 2 * kFirstPause.count());
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestPause.count());
  // gRPC's own retries would buffer uploads, and cannot resume a stream.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Otherwise a new channel would share another's connection, and reach the same replica.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (IsOnThisMachine(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address, credentials.channel, arguments);
}

// gRPC's account of a failed connection ends with its cause, such as "Connection refused".
std::string Cause(const grpc::Status& status) {
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) {
    return absl::StrCat("no answer in ", kConnectTimeout.count(), " s");
  }
  if (status.error_code() == grpc::UNIMPLEMENTED) return "another service answers there";
  const std::string message = status.error_message();
  if (message.starts_with(kHttpAnswer)) return std::string(FromGrpc(status).message());
  if (message.starts_with("errors resolving")) return "unknown host";
  if (absl::StrContainsIgnoreCase(message, "handshake") ||
      absl::StrContains(message, "Peer name")) {
    return "TLS failed: the daemon may not use TLS, or its certificate is not trusted for that "
           "name";
  }
  const size_t colon = message.rfind(": ");
  return colon == std::string::npos ? message : message.substr(colon + 2);
}

// For between half of `most` and all of it, so that clients do not come back in step.
void Pause(milliseconds most, const std::stop_token& stop) {
  const milliseconds duration = most - milliseconds(std::random_device()() % (most.count() / 2));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
}

}  // namespace

absl::Status FromGrpc(const grpc::Status& status) {
  const grpc::StatusCode code = status.error_code();
  const std::string message = status.error_message();
  if (std::string_view http = message; absl::ConsumePrefix(&http, kHttpAnswer)) {
    if (http == "413") return absl::ResourceExhaustedError(kTooLargeAdvice);
    return {static_cast<absl::StatusCode>(code),
            absl::StrCat("a proxy or a web server answered with HTTP ", http)};
  }
  const bool was_reset = absl::StrContains(message, "RST_STREAM");
  if (was_reset && code == grpc::INTERNAL) {
    return absl::UnavailableError(absl::StrCat(kResetAdvice, " (", message, ")"));
  }
  // When its buffers are full, gRPC resets any stream, not only the one that filled them.
  if ((was_reset && code == grpc::RESOURCE_EXHAUSTED) || code == grpc::CANCELLED ||
      code == grpc::DEADLINE_EXCEEDED) {
    return absl::UnavailableError(message);
  }
  return {static_cast<absl::StatusCode>(code), message};
}

bool IsProxyReset(const absl::Status& status) { return status.message().starts_with(kResetAdvice); }

bool IsTooLargeForProxy(const absl::Status& status) { return status.message() == kTooLargeAdvice; }

absl::StatusOr<std::shared_ptr<const Connection>> Connection::Open(const std::string& address,
                                                                   const Options& options) {
  if (address.find(':') == std::string::npos || address.starts_with("http://") ||
      address.starts_with("https://")) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", address, "' is not a daemon's address: use HOST:PORT or unix:PATH"));
  }
  auto connection = std::make_shared<Connection>();
  connection->address_ = address;
  connection->options_ = options;
  ASSIGN_OR_RETURN(connection->credentials_, Credentials::Load(options));
  const auto dial = [&](Attempt& /*attempt*/) { return connection->Dial(address); };
  RETURN_IF_ERROR(options.waits_to_connect ? connection->Retry(options.give_up, dial)
                                           : connection->Dial(address));
  connection->Pin();
  return connection;
}

absl::StatusOr<std::shared_ptr<const Connection>> Connection::OpenReplica(
    const std::string& advertised) const {
  // Without TLS, nothing shows that an address belongs to a daemon which may see the token.
  const bool dials_directly = credentials_.tls || credentials_.authorization.empty();
  std::shared_ptr<Connection> replica;
  const auto reaches = [&](const std::string& target) {
    replica = std::make_shared<Connection>();
    replica->address_ = address_;
    replica->options_ = options_;
    replica->credentials_ = credentials_;
    return replica->Dial(target).ok() && replica->server_info_.address() == advertised;
  };
  const auto find = [&](Attempt& /*attempt*/) {
    if (dials_directly && reaches(advertised)) return absl::OkStatus();
    const Clock::time_point deadline = Clock::now() + 2 * kConnectTimeout;
    for (int dials = 0; dials < kMostRedials && Clock::now() < deadline; ++dials) {
      if (!reaches(address_)) continue;
      replica->Pin();
      return absl::OkStatus();
    }
    return absl::UnavailableError(absl::StrCat(
        "the job is held by the daemon at ", advertised,
        ", which was not reached; check that it is running, or connect to that address directly"));
  };
  Attempt only(options_.give_up);
  RETURN_IF_ERROR(options_.waits_to_connect ? Retry(options_.give_up, find) : find(only));
  return replica;
}

void Connection::Pin() {
  const v1::ServerInfo info = server_info_;
  // Where that cannot be reached, as through a tunnel, the way that worked will have to do.
  if (info.pin_address() && info.address() != address_) Dial(info.address()).IgnoreError();
}

absl::Status Connection::Retry(const std::stop_token& stop,
                               const std::function<absl::Status(Attempt&)>& call) const {
  const bool has_given_up = Clock::now() < no_retries_until_.load();
  milliseconds pause = kFirstPause;
  Clock::time_point first_failure;
  for (bool is_first = true;; is_first = false) {
    Attempt attempt(stop);
    Authorize(*attempt.context());
    absl::Status status = call(attempt);
    if (!status.ok() && stop.stop_requested()) return absl::CancelledError("interrupted");
    if (!absl::IsUnavailable(status)) return status;
    if (is_first || attempt.advanced()) {
      first_failure = Clock::now();
      pause = kFirstPause;
    }
    if (has_given_up || attempt.last() || options_.give_up.stop_requested() ||
        Clock::now() - first_failure >= options_.patience) {
      if (!has_given_up) no_retries_until_ = Clock::now() + kLongestPause;
      return absl::UnavailableError(
          absl::StrCat("ballastd at ", address_, " is unavailable: ", status.message()));
    }
    Pause(pause, stop);
    pause = std::min(2 * pause, kLongestPause);
  }
}

absl::Status Connection::Dial(const std::string& target) {
  std::unique_ptr<Stub> stub = v1::Ballast::NewStub(MakeChannel(target, address_, credentials_));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kConnectTimeout);
  Authorize(context);
  v1::ServerInfo info;
  const grpc::Status status = stub->GetServerInfo(&context, {}, &info);
  if (status.error_code() == grpc::UNAUTHENTICATED) return FromGrpc(status);
  if (!status.ok()) {
    return absl::UnavailableError(
        absl::StrCat("cannot reach ballastd at ", target, " (", Cause(status),
                     "); check the address, that it is running, and whether it needs TLS"));
  }
  if (stub_ != nullptr && info.boot_id() != server_info_.boot_id()) {
    return absl::UnavailableError(absl::StrCat("another daemon answers at ", target));
  }
  stub_ = std::move(stub);
  server_info_ = std::move(info);
  return absl::OkStatus();
}

void Connection::Authorize(grpc::ClientContext& context) const {
  if (!credentials_.authorization.empty()) {
    context.AddMetadata("authorization", credentials_.authorization);
  }
}

}  // namespace ballast::client
