#include "base/pipeline.h"

#include <atomic>
#include <exception>
#include <future>
#include <ranges>
#include <utility>

#include "base/exceptions.h"

namespace ballast {
namespace {

// Enough that workers stay busy while the oldest task is a slow one. Each more costs memory.
size_t MaxInFlight(int threads) { return threads + threads / 4 + 1; }

template <typename Function>
auto Guarded(const Function& function) -> decltype(function()) {
  try {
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

  void RunIfUnclaimed() {
    if (!Claim()) return;
    absl::StatusOr<Step> step = Guarded(task);
    task = nullptr;
    promise.set_value(std::move(step));
  }

  Task task;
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
  }
}

absl::Status Pipeline::Add(Task task) {
  if (!status_.ok()) return status_;
  auto slot = std::make_shared<Slot>();
  slot->task = std::move(task);
  slots_.push_back(slot);
  pool_.Schedule([slot] { slot->RunIfUnclaimed(); });
  if (slots_.size() > MaxInFlight(pool_.threads())) CompleteOldest();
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
  status_ = step.ok() && *step ? Guarded(*step) : step.status();
}

}  // namespace ballast
