#include "server/rpc/endpoint.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

#include "base/file_descriptor.h"
#include "base/text.h"

namespace ballast::server {
namespace {

constexpr std::string_view kUnixScheme = "unix:";

absl::StatusOr<Endpoint> UnixEndpoint(std::string_view text) {
  std::error_code error;
  const std::string path = std::filesystem::absolute(text, error).lexically_normal();
  if (!error && FitsSocketAddress(path)) return Endpoint{.socket_path = path};
  return absl::InvalidArgumentError(absl::StrCat("a socket's path needs from 1 to ",
                                                 sizeof(sockaddr_un::sun_path) - 1, " bytes, but '",
                                                 path, "' has ", path.size()));
}

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::Parse(std::string_view text) {
  if (absl::ConsumePrefix(&text, kUnixScheme)) return UnixEndpoint(text);
  const size_t colon = text.rfind(':');
  const std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  // The HTTP server would take a comma as the start of a second address.
  const bool one_host = !host.empty() && host.find_first_of(", /") == std::string_view::npos &&
                        (bracketed || !absl::StrContains(host, ':'));
  uint32_t port = 0;
  if (colon == std::string_view::npos || !one_host ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) ||
      port > std::numeric_limits<uint16_t>::max()) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not an address: use HOST:PORT, [IPV6]:PORT or unix:PATH"));
  }
  return Endpoint{.host = std::string(host), .port = static_cast<int>(port)};
}

bool Endpoint::is_local() const {
  if (is_unix() || host == "localhost" || host == "[::1]") return true;
  in_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 &&
         ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

std::string Endpoint::ToString() const {
  if (!is_unix()) return absl::StrCat(host, ":", port);
  // gRPC reads it as a URI.
  return ToUtf8Uri(absl::StrCat(
      kUnixScheme, absl::StrReplaceAll(socket_path, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}})));
}

std::string Endpoint::Target(int bound_port) const {
  if (is_unix()) return ToString();
  return absl::StrCat(host == "0.0.0.0" || host == "[::]" ? HostName() : host, ":", bound_port);
}

bool FitsSocketAddress(std::string_view path) {
  return path.size() < sizeof(sockaddr_un::sun_path);
}

bool IsListening(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  const FileDescriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

}  // namespace ballast::server
