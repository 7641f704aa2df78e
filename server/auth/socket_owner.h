// Finds which user of this machine is at the other end of a TCP connection over loopback.

#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

namespace ballast::server {

struct SocketAddress {
  // Parses a numeric host, with or without brackets. Returns nothing for any other host.
  static std::optional<SocketAddress> Of(std::string_view host, int port);

  bool is_ipv4() const { return IN6_IS_ADDR_V4MAPPED(&host); }

  in6_addr host = {};  // An IPv4 address is mapped into IPv6.
  int port = 0;
};

// Returns the user that made the socket at `client`, which is connected to `server`. Returns
// NotFound unless a process of this machine holds it open, because the kernel reports a closed
// socket as root's.
absl::StatusOr<uid_t> SocketOwner(const SocketAddress& client, const SocketAddress& server);

// Does the same from /proc/net, which is slower. SocketOwner uses this on a kernel that has no
// socket diagnostics, such as a sandbox's.
absl::StatusOr<uid_t> SocketOwnerFromTables(const SocketAddress& client,
                                            const SocketAddress& server);

}  // namespace ballast::server
