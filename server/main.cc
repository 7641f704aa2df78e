#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>
#include <memory>
#include <variant>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log.h"
#include "absl/time/clock.h"

#include "base/file_descriptor.h"
#include "core/io/store/clients.h"
#include "kernels/discovery.h"
#include "server/daemon.h"
#include "server/flags.h"

namespace ballast::server {
namespace {

constexpr int kExpiryIntervalMs = 1000;

// Returns a descriptor that becomes readable on a signal to stop. Threads inherit the mask, so this
// comes before the first of them.
FileDescriptor CatchSignals(bool is_private) {
  // A closed socket or a file-size limit should fail one write, not the daemon.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  if (is_private) {
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGHUP, SIG_IGN);
  } else {
    sigaddset(&stop, SIGINT);
  }
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  return FileDescriptor(signalfd(-1, &stop, SFD_CLOEXEC));
}

// Returns on a signal, or at the end of `lifeline` unless that is negative.
void Serve(Daemon& daemon, int signals, int lifeline) {
  std::array<pollfd, 2> events = {
      {{.fd = signals, .events = POLLIN}, {.fd = lifeline, .events = POLLIN}}};
  while (true) {
    if (poll(events.data(), events.size(), kExpiryIntervalMs) <= 0) {
      daemon.Expire(absl::Now());
      continue;
    }
    char ignored = 0;
    if (events[0].revents != 0 || read(lifeline, &ignored, 1) <= 0) return;
  }
}

int Run(const Daemon::Options& options) {
  const FileDescriptor signals = CatchSignals(options.is_private);
  const io::StoreClients stores;
  absl::InitializeLog();
  absl::SetStderrThreshold(options.is_private ? absl::LogSeverityAtLeast::kError
                                              : absl::LogSeverityAtLeast::kInfo);
  const absl::StatusOr<std::unique_ptr<Daemon>> daemon =
      Daemon::Start(options, kernels::DiscoverDevices());
  if (!daemon.ok()) {
    const absl::Status& error = daemon.status();
    std::cerr << "ballastd: " << error.message() << '\n';
    return absl::IsInvalidArgument(error) || absl::IsNotFound(error) ? kExitUsage : kExitFailure;
  }
  std::cout << (*daemon)->target() << '\n';
  if (const std::string& http = (*daemon)->http_address(); !http.empty()) {
    std::cout << "http://" << http << "/metrics\n";
  }
  std::cout.flush();
  Serve(**daemon, signals.get(), options.is_private ? STDIN_FILENO : -1);
  LOG(INFO) << "shutting down";
  return 0;
}

}  // namespace
}  // namespace ballast::server

int main(int argc, char** argv) {
  const auto parsed = ballast::server::ParseFlags(argc, argv);
  if (const int* exit_status = std::get_if<int>(&parsed)) return *exit_status;
  return ballast::server::Run(std::get<ballast::server::Daemon::Options>(parsed));
}
