#pragma once

#include <atomic>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "base/arithmetic.h"
#include "kernels/basic_context.h"
#include "kernels/discovery.h"

namespace ballast::server {

// A device that can be leased, but computes nothing.
class FakeDevice final : public kernels::Device {
 public:
  FakeDevice(kernels::Backend backend, std::string id, bool is_gpu, std::string uuid = "",
             bool is_integrated = false, std::string name = "")
      : info_{.backend = backend,
              .id = std::move(id),
              .name = std::move(name),
              .uuid = std::move(uuid),
              .memory_bytes = 10 * kGiB,
              .is_gpu = is_gpu,
              .is_integrated = is_integrated} {}

  const kernels::DeviceInfo& info() const override { return info_; }
  absl::StatusOr<int64_t> UsableMemory() override { return usable; }

  absl::StatusOr<std::unique_ptr<kernels::Context>> CreateContext(int64_t memory_budget,
                                                                  ThreadPool& pool) override {
    ++*contexts;
    if (!failure.ok()) return failure;
    return std::make_unique<Context>(info_, memory_budget, pool);
  }

  absl::StatusOr<int64_t> usable = 10 * kGiB;
  absl::Status failure;  // What CreateContext returns, unless it is OK.
  // Counts the calls of CreateContext, and outlives the device.
  std::shared_ptr<std::atomic<int>> contexts = std::make_shared<std::atomic<int>>(0);

 private:
  struct Context final : kernels::BasicContext {
    using BasicContext::BasicContext;
    kernels::NeighborOps& neighbors() override { std::abort(); }
    kernels::SvmOps& svm() override { std::abort(); }
  };

  const kernels::DeviceInfo info_;
};

// The CPU and that many CUDA devices.
inline kernels::Inventory FakeInventory(int gpus) {
  kernels::Inventory inventory;
  inventory.devices.push_back(std::make_unique<FakeDevice>(kernels::Backend::kCpu, "cpu", false));
  for (int gpu = 0; gpu < gpus; ++gpu) {
    inventory.devices.push_back(std::make_unique<FakeDevice>(kernels::Backend::kCuda,
                                                             "cuda:" + std::to_string(gpu), true,
                                                             "gpu " + std::to_string(gpu)));
  }
  if (gpus == 0) inventory.absent.push_back({kernels::Backend::kCuda, "no driver is installed"});
  return inventory;
}

}  // namespace ballast::server
