#include "base/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <memory>
#include <utility>

#include "base/arithmetic.h"
#include "base/cancellation.h"
#include "base/exceptions.h"
#include "base/idle_wait.h"

namespace ballast {
namespace {

// Waking a thread can take longer than a short loop, above all in a virtual machine. A thread
// therefore looks for what it awaits for a moment, before it sleeps.
template <typename Ready>
void Poll(const Ready& ready) {
  constexpr std::chrono::microseconds kMoment(100);
  const auto end = std::chrono::steady_clock::now() + kMoment;
  while (!ready() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

}  // namespace

// One parallel loop. Helpers that start after it has ended find no index left, so they never touch
// `task`, which lives only as long as the call.
struct ThreadPool::Loop {
  void Run() {
    const CancellationScope scope(token);
    std::unique_lock lock(mutex);
    while (next < end) {
      const int64_t index = next++;
      ++running;
      lock.unlock();
      absl::Status result;
      std::exception_ptr thrown;
      try {
        ThrowIfCancelled();
        result = (*task)(index);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      --running;
      if ((thrown || !result.ok()) && index < end) {
        end = index;
        status = std::move(result);
        exception = std::move(thrown);
      }
    }
    if (running == 0) idle.notify_all();
  }

  const std::function<absl::Status(int64_t)>* task = nullptr;
  const std::stop_token token = CancellationScope::CurrentToken();  // The caller's.
  std::mutex mutex;                                                 // Guards the rest.
  std::condition_variable idle;
  int64_t next = 0;
  int64_t end = 0;  // Falls to the lowest index that failed.
  std::atomic<int> running = 0;
  absl::Status status;
  std::exception_ptr exception;
};

ThreadPool::ThreadPool(int threads, std::function<void()> on_idle) : on_idle_(std::move(on_idle)) {
  for (int i = 0; i < std::max(threads, 1); ++i) workers_.emplace_back([this] { Work(); });
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::Schedule(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(task));
    ++queued_;
  }
  wake_.notify_one();
}

absl::Status ThreadPool::ForEach(int64_t count, const std::function<absl::Status(int64_t)>& task) {
  const std::shared_ptr<Loop> loop = RunLoop(count, task);
  return loop->exception ? ExceptionToStatus(loop->exception) : loop->status;
}

void ThreadPool::ForRanges(int64_t count, int64_t grain,
                           const std::function<void(int64_t, int64_t)>& task) {
  const std::shared_ptr<Loop> loop = RunLoop(CeilDiv(count, grain), [&](int64_t range) {
    task(range * grain, std::min(count, (range + 1) * grain));
    return absl::OkStatus();
  });
  if (loop->exception) std::rethrow_exception(loop->exception);
}

std::shared_ptr<ThreadPool::Loop> ThreadPool::RunLoop(
    int64_t count, const std::function<absl::Status(int64_t)>& task) {
  auto loop = std::make_shared<Loop>();
  loop->task = &task;
  loop->end = count;
  for (int64_t i = 1; i < std::min<int64_t>(count, threads()); ++i) {
    Schedule([loop] { loop->Run(); });
  }
  loop->Run();
  Poll([&] { return loop->running == 0; });
  std::unique_lock lock(loop->mutex);
  loop->idle.wait(lock, [&] { return loop->running == 0; });
  return loop;
}

void ThreadPool::Work() {
  while (true) {
    Poll([this] { return queued_ > 0; });
    std::unique_lock lock(mutex_);
    WaitWithIdleCallback(wake_, lock, [this] { return stopping_ || !queue_.empty(); }, on_idle_);
    if (queue_.empty()) return;
    const std::function<void()> task = std::move(queue_.front());
    queue_.pop_front();
    --queued_;
    lock.unlock();
    task();
  }
}

}  // namespace ballast
