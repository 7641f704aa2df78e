#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace ballast::server {

// Tracks the calls that may hold a thread for a long time, limits their number, and cancels the
// idle ones. Thread-safe.
class StreamTracker {
 public:
  // The call that carries a stream. Both functions must be thread-safe.
  struct Call {
    std::function<void()> cancel;  // It must end a wait for the client.
    std::function<bool()> is_cancelled;
  };

  class Stream {
   public:
    Stream(std::string caller, bool moves_data, Call call)
        : caller_(std::move(caller)), moves_data_(moves_data), call_(std::move(call)) {}

    // Returns a token that stops at the first Tick after the call has been cancelled. Only a stream
    // that moves data has one that can stop.
    std::stop_token stop_token() const { return stop_.get_token(); }

    // Makes a read or a write, during which the stream is waiting for its client.
    bool Await(const std::function<bool()>& step);

   private:
    friend StreamTracker;

    const std::string caller_;
    const bool moves_data_;
    const Call call_;
    std::stop_source stop_;
    std::atomic<int64_t> waiting_since_ = 0;  // In Unix microseconds, or 0 if it is not waiting.
  };

  StreamTracker(int most, absl::Duration idle_timeout) : most_(most), idle_timeout_(idle_timeout) {}

  // Runs a call, or returns Unavailable if too many are open. A caller with none open always gets
  // in, so that no other can shut it out.
  absl::Status Run(const std::string& caller, bool moves_data, Call call,
                   const std::function<absl::Status(Stream&)>& handler);

  // Cancels those that have been waiting for their clients for too long, and stops the work of
  // those whose calls have been cancelled.
  void Tick(absl::Time now);

  int open() const;
  bool any_moves_data() const;

 private:
  const int most_;
  const absl::Duration idle_timeout_;
  mutable std::mutex mutex_;
  std::list<Stream> streams_;  // Guarded by mutex_.
};

}  // namespace ballast::server
