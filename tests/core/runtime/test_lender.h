#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "base/status_macros.h"
#include "core/runtime/spread.h"

namespace ballast {

// Lends further contexts of one real device, as if they were idle devices of the same model.
class TestLender final : public DeviceLender {
 public:
  TestLender(kernels::Device& device, int extras) : device_(device), idle_(extras) {}

  // Returns a context like `model`, on which any work is large enough to spread.
  std::unique_ptr<kernels::Context> Open(const kernels::Context& model) {
    return std::make_unique<SpreadingContext>(
        device_.CreateContext(model.memory_budget(), model.pool()).value(), *this,
        PieceLimits{.least_seconds = 0, .least_work_per_setup = 0});
  }

  int CountIdle(const kernels::Context& /*own*/) override { return idle_; }

  absl::StatusOr<std::unique_ptr<ExtraDevice>> Borrow(const kernels::Context& own,
                                                      int64_t /*host_bytes*/) override {
    if (idle_ == 0) return nullptr;
    ASSIGN_OR_RETURN(auto context,
                     device_.CreateContext(starves ? 1 : own.memory_budget(), own.pool()));
    --idle_;
    return std::make_unique<Extra>(*this, std::move(context));
  }

  // Gives the extra contexts no memory, as if another program had taken it.
  bool starves = false;
  std::atomic<int> pieces = 0;  // That extra contexts have finished.
  std::atomic<int> faults = 0;

 private:
  class Extra final : public ExtraDevice {
   public:
    Extra(TestLender& lender, std::unique_ptr<kernels::Context> context)
        : lender_(lender), context_(std::move(context)) {}
    ~Extra() override { lender_.idle_ += has_failed_ ? 0 : 1; }

    kernels::Context& context() override { return *context_; }
    // Every other piece is the last before the context goes back.
    bool IsWanted() const override { return ++lender_.pieces % 2 == 0; }
    void ReportFault(const absl::Status& /*fault*/) override {
      has_failed_ = true;
      ++lender_.faults;
    }

   private:
    TestLender& lender_;
    const std::unique_ptr<kernels::Context> context_;
    bool has_failed_ = false;
  };

  kernels::Device& device_;
  std::atomic<int> idle_;
};

}  // namespace ballast
