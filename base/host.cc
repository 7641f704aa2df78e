#include "base/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "base/arithmetic.h"

namespace ballast {
namespace {

// The number at a position in a cgroup file. "No limit" is written as `max` or -1, and gives none.
std::optional<int64_t> ReadLimit(const std::filesystem::path& path, int position = 0) {
  std::ifstream file(path);
  int64_t value = 0;
  for (int i = 0; i <= position; ++i) file >> value;
  if (!file || value <= 0) return std::nullopt;
  return value;
}

}  // namespace

int UsableCores(const std::filesystem::path& cgroup) {
  cpu_set_t mask;
  int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                                : sysconf(_SC_NPROCESSORS_ONLN);
  const auto apply_quota = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota && period) cores = std::min(cores, CeilDiv(*quota, *period));
  };
  apply_quota(ReadLimit(cgroup / "cpu.max"), ReadLimit(cgroup / "cpu.max", 1));
  apply_quota(ReadLimit(cgroup / "cpu/cpu.cfs_quota_us"),
              ReadLimit(cgroup / "cpu/cpu.cfs_period_us"));
  return std::max<int>(cores, 1);
}

int64_t UsableMemoryBytes(const std::filesystem::path& cgroup) {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* name : {"memory.max", "memory/memory.limit_in_bytes"}) {
    bytes = std::min(bytes, ReadLimit(cgroup / name).value_or(bytes));
  }
  return bytes;
}

}  // namespace ballast
