#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ballast::server {

// An address to listen on.
struct Endpoint {
  // Reads HOST:PORT, [IPV6]:PORT or unix:PATH. Port 0 stands for any free one.
  static absl::StatusOr<Endpoint> Parse(std::string_view text);

  bool is_unix() const { return !socket_path.empty(); }
  // Returns whether only this machine can reach the address.
  bool is_local() const;
  // Returns the address in the form that gRPC takes.
  std::string ToString() const;
  // Returns what a client dials once this is bound to `bound_port`. A wildcard host becomes this
  // machine's name.
  std::string Target(int bound_port) const;

  std::string host;  // An IPv6 address keeps its brackets.
  int port = 0;
  std::string socket_path;  // Absolute.
};

// Returns whether the address of a Unix socket has room for the path.
bool FitsSocketAddress(std::string_view path);

// Returns whether a process accepts connections on the Unix socket at `path`, which must fit.
bool IsListening(const std::string& path);

}  // namespace ballast::server
