#include <variant>

#include "kernels/discovery.h"
#include "server/flags.h"
#include "server/jobs/free_memory.h"
#include "server/serve.h"

int main(int argc, char** argv) {
  namespace server = ballast::server;
  const auto parsed = server::ParseFlags(argc, argv);
  if (const int* exit_status = std::get_if<int>(&parsed)) return *exit_status;
  const auto& options = std::get<server::Daemon::Options>(parsed);
  server::ConfigureAllocators(options.threads, options.host_memory);
  return server::Serve(options, [] { return ballast::kernels::DiscoverDevices(); });
}
