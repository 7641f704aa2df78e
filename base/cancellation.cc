#include "base/cancellation.h"

#include <utility>

namespace ballast {
namespace {

thread_local std::stop_token current_token;

}  // namespace

CancellationScope::CancellationScope(std::stop_token token)
    : outer_(std::exchange(current_token, std::move(token))) {}

CancellationScope::~CancellationScope() { current_token = std::move(outer_); }

const std::stop_token& CancellationScope::CurrentToken() { return current_token; }

absl::Status CheckCancelled() {
  return current_token.stop_requested() ? absl::CancelledError("cancelled") : absl::OkStatus();
}

void ThrowIfCancelled() {
  if (!CheckCancelled().ok()) throw OperationCancelled();
}

}  // namespace ballast
