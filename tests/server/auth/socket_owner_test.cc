#include "server/auth/socket_owner.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file_descriptor.h"
#include "tests/support/status.h"

namespace ballast::server {
namespace {

int PortOf(const FileDescriptor& socket) {
  sockaddr_in6 address = {};
  socklen_t size = sizeof(address);
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

TEST(SocketOwnerTest, IsKnownOnlyWhileTheSocketIsOpen) {
  const FileDescriptor listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  ASSERT_EQ(bind(listener.get(), generic, sizeof(address)), 0);
  ASSERT_EQ(listen(listener.get(), 2), 0);
  address.sin_port = htons(PortOf(listener));
  const SocketAddress server = SocketAddress::Of("127.0.0.1", PortOf(listener)).value();
  const sockaddr_in6 mapped = {
      .sin6_family = AF_INET6, .sin6_port = address.sin_port, .sin6_addr = server.host};

  for (const int family : {AF_INET, AF_INET6}) {
    FileDescriptor connection(socket(family, SOCK_STREAM, 0));
    if (!connection.valid()) GTEST_SKIP() << "needs IPv6";
    ASSERT_EQ(
        family == AF_INET
            ? connect(connection.get(), generic, sizeof(address))
            : connect(connection.get(), reinterpret_cast<const sockaddr*>(&mapped), sizeof(mapped)),
        0);
    const SocketAddress client = SocketAddress::Of("127.0.0.1", PortOf(connection)).value();
    const auto is_unknown = IsError(absl::StatusCode::kNotFound, "no process");
    for (const auto owner : {SocketOwner, SocketOwnerFromTables}) {
      EXPECT_EQ(owner(client, server).value(), geteuid());
      EXPECT_THAT(owner(server, server), is_unknown);  // A listener is no connection.
    }
    connection.Close();
    for (const auto owner : {SocketOwner, SocketOwnerFromTables}) {
      EXPECT_THAT(owner(client, server), is_unknown);
    }
  }
}

}  // namespace
}  // namespace ballast::server
