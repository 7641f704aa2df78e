#pragma once

#include <cstdint>
#include <filesystem>

namespace ballast {

// Where to learn of this process's cgroups. Their limits apply, and so do their ancestors'.
struct Cgroups {
  std::filesystem::path root = "/sys/fs/cgroup";
  std::filesystem::path membership = "/proc/self/cgroup";
};

// The processors that this process may keep busy: its affinity mask, capped by the quotas.
int UsableCores(const Cgroups& cgroups = {});

// The machine's memory, capped by the limits.
int64_t UsableMemoryBytes(const Cgroups& cgroups = {});

}  // namespace ballast
