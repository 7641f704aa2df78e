#pragma once

#include <cstdint>
#include <filesystem>

namespace ballast {

inline constexpr char kCgroupRoot[] = "/sys/fs/cgroup";

// The processors that this process may keep busy: its affinity mask, capped by its cgroup's quota.
int UsableCores(const std::filesystem::path& cgroup = kCgroupRoot);

// The machine's memory, capped by the cgroup's limit.
int64_t UsableMemoryBytes(const std::filesystem::path& cgroup = kCgroupRoot);

}  // namespace ballast
