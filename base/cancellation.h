// Stops the work of a job without passing a token through every function.
//
// While a thread has a CancellationScope, each parallel loop and each pipeline that it runs looks
// at the scope's token before every task, and hands the scope on to the threads that help. Once a
// stop is requested, ThreadPool::ForEach and Pipeline return Cancelled, and ThreadPool::ForRanges
// throws OperationCancelled. A serial loop that may run for long calls one of the checks
// itself.

#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <functional>
#include <stop_token>

#include "absl/status/status.h"

namespace ballast {

// ExceptionToStatus turns this exception into a Cancelled status.
class OperationCancelled final : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

// Sets the calling thread's token for as long as this object lives. Scopes may nest.
class CancellationScope {
 public:
  explicit CancellationScope(std::stop_token token);
  ~CancellationScope();

  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;

  // Returns the calling thread's token. Outside any scope, that token never stops.
  static const std::stop_token& CurrentToken();

 private:
  std::stop_token outer_;
};

// Returns Cancelled if the calling thread's work should stop.
absl::Status CheckCancelled();

// Throws OperationCancelled in that case. It is for code that returns no status.
void ThrowIfCancelled();

// Does the same for a loop whose steps are short, but only at one step in several thousand.
inline void PollCancellation(int64_t step) {
  constexpr int64_t kStepsPerCheck = 4096;
  if (step % kStepsPerCheck == 0) ThrowIfCancelled();
}

// Sorts as std::ranges::sort does. If it throws OperationCancelled, the values are unspecified.
template <typename Range, typename Less = std::ranges::less, typename Key = std::identity>
void CancellableSort(Range& values, Less less = {}, Key key = {}) {
  int64_t comparisons = 0;
  const auto compare = [&](const auto& a, const auto& b) {
    PollCancellation(++comparisons);
    return less(a, b);
  };
  std::ranges::sort(values, compare, key);
}

}  // namespace ballast
