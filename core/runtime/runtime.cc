#include "core/runtime/runtime.h"

#include <algorithm>

namespace ballast {

std::string_view PhaseName(Phase phase) {
  switch (phase) {
    case Phase::kQueue:
      return "queue";
    case Phase::kRead:
      return "read";
    case Phase::kSearch:
      return "search";
    case Phase::kSolve:
      return "solve";
    case Phase::kPredict:
      return "predict";
    case Phase::kWrite:
      return "write";
  }
  return "unknown";
}

void DeviceDemand::Cover(const DeviceDemand& other) {
  const CpuMemory own = cpu.value_or(CpuMemory{memory_bytes});
  const CpuMemory others = other.cpu.value_or(CpuMemory{other.memory_bytes});
  cpu = {std::max(own.shared_bytes, others.shared_bytes),
         std::max(own.bytes_per_thread, others.bytes_per_thread)};
  memory_bytes = std::max(memory_bytes, other.memory_bytes);
}

}  // namespace ballast
