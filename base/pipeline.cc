#include "base/pipeline.h"

#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <ranges>
#include <utility>

#include "base/arithmetic.h"
#include "base/cancellation.h"
#include "base/exceptions.h"
#include "base/memory_tracker.h"

namespace ballast {
namespace {

// Readers and writers choose the sizes of their blocks so that a task holds about this much.
constexpr int64_t kBytesPerTask = 64 * kMiB;

// This many tasks keep the workers busy while the oldest task is a slow one.
size_t MaxInFlight(int threads) { return threads + threads / 4 + 1; }

template <typename Function>
auto RunUnlessCancelled(const Function& function) -> decltype(function()) {
  try {
    ThrowIfCancelled();
    return function();
  } catch (...) {
    return ExceptionToStatus(std::current_exception());
  }
}

}  // namespace

// The pool may hold a slot after the pipeline has gone, so a claimed slot keeps nothing of its
// task.
struct Pipeline::Slot {
  // True for the first caller alone.
  bool Claim() { return !claimed.exchange(true); }

  bool is_done() const {
    return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  void RunIfUnclaimed() {
    if (!Claim()) return;
    const CancellationScope scope(token);
    absl::StatusOr<Step> step = RunUnlessCancelled(task);
    task = nullptr;
    promise.set_value(std::move(step));
  }

  Task task;
  const std::stop_token token = CancellationScope::CurrentToken();  // The adding thread's.
  MemoryCharge memory;  // Only the adding thread uses it.
  std::atomic<bool> claimed = false;
  std::promise<absl::StatusOr<Step>> promise;
  std::future<absl::StatusOr<Step>> result = promise.get_future();
};

Pipeline::~Pipeline() {
  for (const std::shared_ptr<Slot>& slot : std::views::reverse(slots_)) {
    if (slot->Claim()) {
      slot->task = nullptr;
    } else {
      slot->result.get().IgnoreError();
    }
    slot->memory.Set(0);
  }
}

absl::Status Pipeline::Add(Task task) {
  auto slot = std::make_shared<Slot>();
  const int64_t bytes = kBytesPerTask + extra_task_bytes_;
  // When memory is short, a task waits for those before it. One alone always runs.
  while (status_.ok() && !slots_.empty() && !slot->memory.TrySet(bytes)) CompleteOldest();
  if (!status_.ok()) return status_;
  slot->memory.Set(bytes);
  slot->task = std::move(task);
  // A step that is ready runs at once, so that a file is written from the start. Only one runs for
  // each task that is added, or slow steps would leave the workers with nothing to do.
  const bool is_due = !slots_.empty() && slots_.front()->is_done();
  slots_.push_back(slot);
  pool_.Schedule([slot] { slot->RunIfUnclaimed(); });
  if (slots_.size() > MaxInFlight(pool_.threads()) || is_due) CompleteOldest();
  return status_;
}

absl::Status Pipeline::Finish() {
  while (status_.ok() && !slots_.empty()) CompleteOldest();
  return status_;
}

void Pipeline::CompleteOldest() {
  const std::shared_ptr<Slot> slot = std::move(slots_.front());
  slots_.pop_front();
  slot->RunIfUnclaimed();
  const absl::StatusOr<Step> step = slot->result.get();
  status_ = step.ok() && *step ? RunUnlessCancelled(*step) : step.status();
  slot->memory.Set(0);
}

}  // namespace ballast
