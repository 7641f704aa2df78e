#include "server/serve.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <utility>

#include "absl/time/clock.h"

#include "base/file_descriptor.h"
#include "base/memory_tracker.h"
#include "core/io/object_store/clients.h"
#include "server/log/log.h"

namespace ballast::server {
namespace {

constexpr int kTickMs = 100;
// A job that ends during a drain leaves its caller this long to start on the result.
constexpr absl::Duration kQuietBeforeExit = absl::Milliseconds(500);
// A job that is stuck in a driver must not keep the process alive.
constexpr unsigned kMostSecondsToStop = 20;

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

// Each stream takes a descriptor or two.
void RaiseDescriptorLimit() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Serves for a moment. False after a signal, a GPU's failure, or the end of `stdin_pipe` unless
// that is negative.
bool Tick(Daemon& daemon, int signals, int stdin_pipe = -1) {
  std::array<pollfd, 2> events = {
      {{.fd = signals, .events = POLLIN}, {.fd = stdin_pipe, .events = POLLIN}}};
  if (poll(events.data(), events.size(), kTickMs) > 0) {
    signalfd_siginfo ignored = {};
    const bool signalled = events[0].revents != 0;
    if (read(signalled ? signals : stdin_pipe, &ignored, sizeof(ignored)) <= 0 || signalled) {
      return false;
    }
  }
  daemon.Tick(absl::Now());
  return daemon.failure().ok();
}

// A second signal cuts it short.
void Drain(Daemon& daemon, int signals, absl::Duration most) {
  if (!daemon.failure().ok()) return;
  LogInfo("draining", {{"at_most", absl::FormatDuration(most)}});
  daemon.Drain();
  const absl::Time deadline = absl::Now() + most;
  absl::Time quiet = absl::InfinitePast();
  do {
    if (daemon.busy()) quiet = absl::Now() + kQuietBeforeExit;
  } while (absl::Now() < std::min(deadline, quiet) && Tick(daemon, signals));
}

// Returns the status to exit with.
int Stop(std::unique_ptr<Daemon> daemon) {
  const absl::Status failure = daemon->failure();
  if (!failure.ok()) LogError("a GPU has failed", {{"error", std::string(failure.message())}});
  alarm(kMostSecondsToStop);
  daemon.reset();
  LogInfo("stopped");
  if (!failure.ok()) std::_Exit(kExitFailure);  // Without the driver's own clean-up.
  alarm(0);
  return 0;
}

}  // namespace

int Serve(const Daemon::Options& options, const std::function<kernels::Inventory()>& discover) {
  const FileDescriptor signals = CatchSignals(options.is_private);
  const io::StoreClients stores;
  StartLog(options.log_format,
           options.is_private ? absl::LogSeverity::kError : absl::LogSeverity::kInfo);
  RaiseDescriptorLimit();
  SetProcessMemoryLimit(options.host_memory);
  absl::StatusOr<std::unique_ptr<Daemon>> daemon = Daemon::Start(options, discover());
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
  while (Tick(**daemon, signals.get(), options.is_private ? STDIN_FILENO : -1)) {
  }
  if (!options.is_private) Drain(**daemon, signals.get(), options.drain);
  return Stop(*std::move(daemon));
}

}  // namespace ballast::server
