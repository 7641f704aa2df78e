#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>

#include "absl/status/status.h"

#include "ballast/v1/job.pb.h"
#include "server/rpc/transfer.h"

namespace ballast::server {

// Keeps a download from falling silent while its rows are being made, which a proxy would take for
// a dead daemon. Until the trailer, it fills each long silence with an empty chunk. Thread-safe.
class Heartbeat {
 public:
  // `send` is called by one thread at a time, and not after this object is destroyed.
  explicit Heartbeat(Send send);

  // Sends one of the download's own messages.
  absl::Status Pass(const v1::ReadResponse& response);

 private:
  using Clock = std::chrono::steady_clock;

  void Run(const std::stop_token& stop);

  const Send send_;
  std::mutex mutex_;  // Held while a message is sent.
  std::condition_variable_any stopped_;
  Clock::time_point due_;  // Of the next empty chunk. Guarded by mutex_.
  std::jthread thread_;    // Last, so that it ends before what it uses.
};

}  // namespace ballast::server
