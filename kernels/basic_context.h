#pragma once

#include <cstdint>
#include <utility>

#include "kernels/device.h"

namespace ballast::kernels {

// What the contexts of every back end have in common.
class BasicContext : public Context {
 public:
  BasicContext(const DeviceInfo& device, int64_t memory_budget, ThreadPool& pool)
      : device_(device), memory_budget_(memory_budget), pool_(pool) {}

  const DeviceInfo& device() const final { return device_; }
  int64_t memory_budget() const final { return memory_budget_; }
  ThreadPool& pool() const final { return pool_; }

 private:
  const DeviceInfo& device_;
  int64_t memory_budget_;
  ThreadPool& pool_;
};

}  // namespace ballast::kernels
