#pragma once

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace ballast::kernels {

// A context's budget of device memory, and how much of it is in use. Thread-safe.
class MemoryAccount {
 public:
  explicit MemoryAccount(int64_t budget) : budget_(budget) {}

  int64_t budget() const { return budget_; }
  int64_t available() const { return budget_ - used_; }

  // ResourceExhausted, charging nothing, beyond the budget.
  absl::Status Charge(int64_t bytes) {
    const int64_t total = used_ += bytes;
    if (total <= budget_) return absl::OkStatus();
    Refund(bytes);
    return absl::ResourceExhaustedError(absl::StrCat(
        "the work needs at least ", total, " bytes of device memory, and may use ", budget_));
  }

  void Refund(int64_t bytes) { used_ -= bytes; }

 private:
  const int64_t budget_;
  std::atomic<int64_t> used_ = 0;
};

}  // namespace ballast::kernels
