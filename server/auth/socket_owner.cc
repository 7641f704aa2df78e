#include "server/auth/socket_owner.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <span>
#include <sstream>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

#include "base/file_descriptor.h"

namespace ballast::server {
namespace {

absl::Status NoSocket() {
  return absl::NotFoundError("no process of this machine holds the connection open");
}

// The host as the kernel keeps it for that family.
std::span<const uint32_t> Words(const SocketAddress& address, bool as_ipv4) {
  return std::span<const uint32_t>(address.host.s6_addr32).last(as_ipv4 ? 1 : 4);
}

// Nothing if the kernel does not describe the socket.
std::optional<inet_diag_msg> Diagnose(const SocketAddress& client, const SocketAddress& server) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request = {};
  request.header.nlmsg_len = sizeof(request);
  request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  request.header.nlmsg_flags = NLM_F_REQUEST;
  request.body.sdiag_family = client.is_ipv4() ? AF_INET : AF_INET6;
  request.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = request.body.id;
  id.idiag_sport = htons(client.port);
  id.idiag_dport = htons(server.port);
  std::ranges::copy(Words(client, client.is_ipv4()), id.idiag_src);
  std::ranges::copy(Words(server, client.is_ipv4()), id.idiag_dst);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer = {};
  // The kernel has answered by the time that send returns. Its further attributes are cut off.
  const FileDescriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (send(kernel.get(), &request, sizeof(request), 0) != sizeof(request) ||
      recv(kernel.get(), &answer, sizeof(answer), MSG_DONTWAIT) != sizeof(answer) ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  return answer.body;
}

std::string AsInTable(const SocketAddress& address, bool as_ipv4) {
  std::string text;
  for (const uint32_t word : Words(address, as_ipv4)) absl::StrAppendFormat(&text, "%08X", word);
  return absl::StrFormat("%s:%04X", text, address.port);
}

}  // namespace

std::optional<SocketAddress> SocketAddress::Of(std::string_view host, int port) {
  host = absl::StripSuffix(absl::StripPrefix(host, "["), "]");
  const std::string text = absl::StrCat(absl::StrContains(host, ':') ? "" : "::ffff:", host);
  SocketAddress address = {.port = port};
  if (inet_pton(AF_INET6, text.c_str(), &address.host) != 1) return std::nullopt;
  return address;
}

absl::StatusOr<uid_t> SocketOwner(const SocketAddress& client, const SocketAddress& server) {
  const std::optional<inet_diag_msg> found = Diagnose(client, server);
  if (!found) return SocketOwnerFromTables(client, server);
  if (found->idiag_state != TCP_ESTABLISHED || found->idiag_inode == 0) return NoSocket();
  return found->idiag_uid;
}

absl::StatusOr<uid_t> SocketOwnerFromTables(const SocketAddress& client,
                                            const SocketAddress& server) {
  // A socket of the IPv6 family may have an IPv4 connection.
  for (const bool as_ipv4 : {true, false}) {
    if (as_ipv4 && !client.is_ipv4()) continue;
    const std::string established =
        absl::StrFormat(": %s %s %02X ", AsInTable(client, as_ipv4), AsInTable(server, as_ipv4),
                        int{TCP_ESTABLISHED});
    std::ifstream table(as_ipv4 ? "/proc/net/tcp" : "/proc/net/tcp6");
    for (std::string line; std::getline(table, line);) {
      const size_t at = line.find(established);
      if (at == std::string::npos) continue;
      std::istringstream fields(line.substr(at + established.size()));
      std::string other;
      uid_t user = 0;
      uint64_t inode = 0;
      if (fields >> other >> other >> other >> user >> other >> inode && inode != 0) return user;
    }
  }
  return NoSocket();
}

}  // namespace ballast::server
