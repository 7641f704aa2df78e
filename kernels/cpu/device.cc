#include "kernels/cpu/device.h"

#include <fstream>
#include <string>

#include "absl/strings/ascii.h"

#include "base/host.h"
#include "kernels/basic_context.h"
#include "kernels/cpu/neighbors/ops.h"
#include "kernels/cpu/svm/ops.h"

namespace ballast::kernels::cpu {
namespace {

std::string ProcessorName() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) {
      return std::string(absl::StripAsciiWhitespace(line.substr(line.find(':') + 1)));
    }
  }
  return "CPU";
}

class CpuContext final : public BasicContext {
 public:
  using BasicContext::BasicContext;

  NeighborOps& neighbors() override { return *neighbors_; }
  SvmOps& svm() override { return *svm_; }

 private:
  std::unique_ptr<NeighborOps> neighbors_ = MakeNeighborOps(*this);
  std::unique_ptr<SvmOps> svm_ = MakeSvmOps(*this);
};

class CpuDevice final : public Device {
 public:
  const DeviceInfo& info() const override { return info_; }

  absl::StatusOr<std::unique_ptr<Context>> CreateContext(int64_t memory_budget,
                                                         ThreadPool& pool) override {
    return std::make_unique<CpuContext>(info_, memory_budget, pool);
  }

 private:
  DeviceInfo info_ = {.backend = Backend::kCpu,
                      .id = "cpu",
                      .name = ProcessorName(),
                      .memory_bytes = UsableMemoryBytes(),
                      .compute_units = UsableCores()};
};

}  // namespace

std::unique_ptr<Device> MakeDevice() { return std::make_unique<CpuDevice>(); }

}  // namespace ballast::kernels::cpu
