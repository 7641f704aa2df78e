// Stops the work of a job without passing a token through every function.
//
// While a thread has a CancellationScope, each parallel loop and each pipeline that it runs looks
// at the scope's token before every task, and hands the scope on to the threads that help. Once a
// stop is requested, ThreadPool::ForEach and Pipeline return Cancelled, and ThreadPool::ForRanges
// throws OperationCancelled. A serial loop that may run for long calls one of the two checks
// itself.

#pragma once

#include <exception>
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

}  // namespace ballast
