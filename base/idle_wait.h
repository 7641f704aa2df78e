#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>

namespace ballast {

// Waits until `ready()`. If that takes a second, it calls `on_idle` once meanwhile, without the
// lock. `on_idle` may be empty.
template <typename Ready>
void WaitWithIdleCallback(std::condition_variable& wake, std::unique_lock<std::mutex>& lock,
                          const Ready& ready, const std::function<void()>& on_idle) {
  if (on_idle) {
    if (wake.wait_for(lock, std::chrono::seconds(1), ready)) return;
    lock.unlock();
    on_idle();
    lock.lock();
  }
  wake.wait(lock, ready);
}

}  // namespace ballast
