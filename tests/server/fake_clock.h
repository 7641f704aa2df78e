#pragma once

#include <atomic>
#include <cstdint>

#include "absl/time/time.h"

#include "server/scheduler/fair_queue.h"

namespace ballast::server {

// Moves only when it is told to. Thread-safe.
class FakeClock {
 public:
  absl::Time now() const { return absl::FromUnixMillis(millis_); }
  void Advance(absl::Duration time) { millis_ += absl::ToInt64Milliseconds(time); }
  Clock function() const {
    return [this] { return now(); };
  }

 private:
  std::atomic<int64_t> millis_ = 1'000'000'000'000;
};

}  // namespace ballast::server
