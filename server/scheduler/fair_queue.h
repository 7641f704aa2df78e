#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "absl/time/time.h"

namespace ballast::server {

// Returns the current time. Tests supply their own clock.
using Clock = std::function<absl::Time()>;

// The facts about a waiting job or lease that decide when it is served.
struct Ticket {
  std::string caller;
  int priority = 0;
  absl::Time since;
};

// Decides the order of service, both for workers and for devices. It holds no tickets itself, but
// remembers when each caller was last served. Not thread-safe.
//
// A ticket's rank is its priority, plus one for each `ageing` that it has waited. Each caller
// competes with its best ticket, which is the oldest among equals. Between callers, waiting counts
// only from when the caller was last served, so that a long backlog earns nothing. Among equal
// callers, the one that was served longest ago goes first.
class FairQueue {
 public:
  explicit FairQueue(absl::Duration ageing) : ageing_(ageing) {}

  // Returns the index of the ticket to serve first. `tickets` must not be empty, and must be in
  // order of arrival.
  int Next(std::span<const Ticket* const> tickets, absl::Time now) const;
  void Serve(const Ticket& ticket, absl::Time now) { last_[ticket.caller] = {now, ++count_}; }

 private:
  struct LastServed {
    absl::Time time = absl::InfinitePast();
    int64_t number = 0;
  };

  int64_t Rank(int priority, absl::Duration waited) const;

  const absl::Duration ageing_;
  std::map<std::string, LastServed, std::less<>> last_;
  int64_t count_ = 0;
};

}  // namespace ballast::server
