#pragma once

#include <csignal>
#include <stop_token>

namespace ballast::cli {

// Makes SIGINT and SIGTERM request a stop, and returns the token that shows it. A second signal
// ends the process at once, as does a stop that takes too long. The first call must come before any
// thread starts.
std::stop_token InterruptToken();

// While this lives, an interrupt ends the process at once. It is for a wait that nothing else can
// end, such as a write to a full pipe, at a time when there is nothing to tidy up.
class ExitOnInterrupt {
 public:
  ExitOnInterrupt();

 private:
  std::stop_callback<void (*)()> callback_;
};

// While this lives, a write of this thread's to a pipe whose reader has left merely fails. The
// signal, which ends the process quietly, arrives when it is destroyed.
class DeferredPipeSignal {
 public:
  DeferredPipeSignal();
  ~DeferredPipeSignal();
  DeferredPipeSignal(const DeferredPipeSignal&) = delete;
  DeferredPipeSignal& operator=(const DeferredPipeSignal&) = delete;

  static bool IsPending();

 private:
  sigset_t earlier_mask_ = {};
};

}  // namespace ballast::cli
