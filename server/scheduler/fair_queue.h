#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "absl/time/time.h"

namespace ballast::server {

// Tells the time. Tests have their own.
using Clock = std::function<absl::Time()>;

// What decides when something that waits is served.
struct Ticket {
  std::string caller;
  int priority = 0;
  absl::Time since;
};

// The order of service, for workers and for devices alike. Not thread-safe.
//
// A ticket's rank is its priority, plus one for each `ageing` that it has waited. Each caller puts
// forward its best ticket, the oldest among equals. Between callers, waiting counts only from a
// caller's last turn, so that a long backlog earns nothing, and among equals the turn goes to the
// caller that has gone longest without one.
class Turns {
 public:
  explicit Turns(absl::Duration ageing) : ageing_(ageing) {}

  // The index of the ticket to serve first. There must be one, and they come in order of arrival.
  int Next(std::span<const Ticket* const> tickets, absl::Time now) const;
  void Serve(const Ticket& ticket, absl::Time now) { last_[ticket.caller] = {now, ++count_}; }

 private:
  struct Turn {
    absl::Time time = absl::InfinitePast();
    int64_t number = 0;
  };

  int64_t Rank(int priority, absl::Duration waited) const;

  const absl::Duration ageing_;
  std::map<std::string, Turn, std::less<>> last_;
  int64_t count_ = 0;
};

}  // namespace ballast::server
