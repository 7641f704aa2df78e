#include "client/cli/interrupt.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "client/cli/output/streams.h"

namespace ballast::cli {
namespace {

constexpr timespec kGrace = {.tv_sec = 10};

void ExitAsInterrupted() {
  PrintMessage("error", "interrupted");
  std::_Exit(EXIT_FAILURE);
}

std::stop_token WatchSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const std::stop_source source;
  std::thread([signals, source] {
    int signal = 0;
    sigwait(&signals, &signal);
    source.request_stop();
    if (TEMP_FAILURE_RETRY(sigtimedwait(&signals, nullptr, &kGrace)) > 0) ExitAsInterrupted();
    PrintMessage("error", "interrupted, but the work has not stopped yet; it may still be running");
    std::_Exit(EXIT_FAILURE);
  }).detach();
  return source.get_token();
}

}  // namespace

std::stop_token InterruptToken() {
  static const std::stop_token token = WatchSignals();
  return token;
}

ExitOnInterrupt::ExitOnInterrupt() : callback_(InterruptToken(), ExitAsInterrupted) {}

DeferredPipeSignal::DeferredPipeSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, &earlier_mask_);
}

DeferredPipeSignal::~DeferredPipeSignal() { pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr); }

bool DeferredPipeSignal::IsPending() {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
}

}  // namespace ballast::cli
