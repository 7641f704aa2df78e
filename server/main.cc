#include <variant>

#include "kernels/discovery.h"
#include "server/flags.h"
#include "server/serve.h"

int main(int argc, char** argv) {
  namespace server = ballast::server;
  const auto parsed = server::ParseFlags(argc, argv);
  if (const int* exit_status = std::get_if<int>(&parsed)) return *exit_status;
  return server::Serve(std::get<server::Daemon::Options>(parsed),
                       [] { return ballast::kernels::DiscoverDevices(); });
}
