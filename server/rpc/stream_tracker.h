#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace ballast::server {

// Tracks the calls that may hold a thread for a long time, limits their number, and cancels the
// idle ones. Thread-safe.
class StreamTracker {
 public:
  class Stream {
   public:
    Stream(std::string caller, bool moves_data, std::function<void()> cancel)
        : caller_(std::move(caller)), moves_data_(moves_data), cancel_(std::move(cancel)) {}

    // Makes a read or a write, during which the stream is waiting for its client.
    bool Await(const std::function<bool()>& step);

   private:
    friend StreamTracker;

    const std::string caller_;
    const bool moves_data_;
    const std::function<void()> cancel_;
    std::atomic<int64_t> waiting_since_ = 0;  // In Unix microseconds, or 0 if it is not waiting.
  };

  StreamTracker(int most, absl::Duration idle_timeout) : most_(most), idle_timeout_(idle_timeout) {}

  // Runs a call, or returns Unavailable if too many are open. A caller with none open always gets
  // in, so that no other can shut it out. `cancel` must end a wait for the client.
  absl::Status Run(const std::string& caller, bool moves_data, std::function<void()> cancel,
                   const std::function<absl::Status(Stream&)>& call);

  // Cancels those that have been waiting for their clients for too long.
  void CancelIdle(absl::Time now);

  int open() const;
  bool any_moves_data() const;

 private:
  const int most_;
  const absl::Duration idle_timeout_;
  mutable std::mutex mutex_;
  std::list<Stream> streams_;  // Guarded by mutex_.
};

}  // namespace ballast::server
