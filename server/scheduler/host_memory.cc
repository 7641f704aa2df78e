#include "server/scheduler/host_memory.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"

namespace ballast::server {

absl::Status HostMemory::Reservation::Grow(int64_t bytes, const std::stop_token& stop,
                                           const std::function<void()>& on_wait) {
  const Options& options = memory_.options_;
  const int64_t more = std::min(bytes, options.capacity) - working_;
  if (more <= 0 || bytes <= options.small_bytes) return absl::OkStatus();

  std::unique_lock lock(memory_.mutex_);
  auto& waiters = memory_.waiters_;
  const auto fits_beside_jobs = [&] { return memory_.working_ + more <= options.capacity; };
  const bool holds = working_ > 0;
  if (holds && !fits_beside_jobs() && !waiters.empty() && waiters.front()->working_ > 0) {
    return absl::UnavailableError("other jobs hold the memory that this one needs");
  }
  // One that holds memory goes first, since those ahead of it may be waiting for it to end.
  const auto place = waiters.insert(holds ? waiters.begin() : waiters.end(), this);
  const absl::Cleanup leave = [&] {
    waiters.erase(place);
    memory_.Changed();
  };
  for (bool waited = false;;) {
    const int64_t version = memory_.version_;
    const bool is_due = (is_quick_ || place == waiters.begin()) && fits_beside_jobs();
    if (is_due) {
      if (memory_.working_ + memory_.kept_ + more <= options.capacity) break;
      lock.unlock();
      const bool reclaimed = options.reclaim();
      lock.lock();
      if (reclaimed) continue;
    }
    if (!std::exchange(waited, true)) {
      if (on_wait) on_wait();
      if (options.on_wait) options.on_wait();
    }
    memory_.waiting_for_readers_ += is_due ? 1 : 0;
    const bool changed =
        memory_.changed_.wait(lock, stop, [&] { return memory_.version_ != version; });
    memory_.waiting_for_readers_ -= is_due ? 1 : 0;
    if (!changed) return absl::CancelledError("cancelled while waiting for memory");
  }
  memory_.working_ += more;
  working_ += more;
  return absl::OkStatus();
}

std::unique_ptr<HostMemory::Reservation> HostMemory::Reservation::TryReserveMore(
    int64_t bytes) const {
  const Options& options = memory_.options_;
  auto more = std::make_unique<Reservation>(memory_);
  do {
    const std::lock_guard lock(memory_.mutex_);
    if (!memory_.waiters_.empty() || memory_.working_ + bytes > options.capacity) break;
    if (memory_.working_ + memory_.kept_ + bytes > options.capacity) continue;
    memory_.working_ += more->working_ = bytes;
    memory_.Changed();
    return more;
  } while (options.reclaim());
  return nullptr;
}

bool HostMemory::Reservation::IsWanted() const {
  const std::lock_guard lock(memory_.mutex_);
  return !memory_.waiters_.empty();
}

void HostMemory::Reservation::Keep(int64_t bytes) {
  const std::lock_guard lock(memory_.mutex_);
  memory_.working_ -= std::exchange(working_, 0);
  memory_.kept_ += bytes - std::exchange(kept_, bytes);
  memory_.Changed();
}

int64_t HostMemory::reserved() const {
  const std::lock_guard lock(mutex_);
  return working_ + kept_;
}

bool HostMemory::waits_for_readers() const {
  const std::lock_guard lock(mutex_);
  return waiting_for_readers_ > 0;
}

void HostMemory::Changed() {
  charge_.Set(working_ + kept_);
  ++version_;
  changed_.notify_all();
}

}  // namespace ballast::server
