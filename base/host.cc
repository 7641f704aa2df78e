#include "base/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"

#include "base/arithmetic.h"

namespace ballast {
namespace {

namespace fs = std::filesystem;

// The number at a position in a cgroup file. "No limit" is written as `max` or -1, and gives none.
std::optional<int64_t> ReadLimit(const fs::path& path, int position = 0) {
  std::ifstream file(path);
  int64_t value = 0;
  for (int i = 0; i <= position; ++i) file >> value;
  if (!file || value <= 0) return std::nullopt;
  return value;
}

// The folders from the top down to the process's own: a version 1 controller's, or with none named,
// those of version 2. In a container only the top may exist.
std::vector<fs::path> CgroupFolders(const Cgroups& cgroups, std::string_view controller) {
  std::vector<fs::path> folders = {cgroups.root / controller};
  std::ifstream file(cgroups.membership);
  for (std::string line; std::getline(file, line);) {  // NUMBER:CONTROLLER,..:PATH
    const std::vector<std::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    const std::vector<std::string_view> controllers = absl::StrSplit(fields[1], ',');
    if (std::ranges::count(controllers, controller) == 0) continue;
    for (const fs::path& name : fs::path(fields[2]).relative_path()) {
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

}  // namespace

int UsableCores(const Cgroups& cgroups) {
  cpu_set_t mask;
  int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                                : sysconf(_SC_NPROCESSORS_ONLN);
  const auto apply_quota = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota && period) cores = std::min(cores, CeilDiv(*quota, *period));
  };
  for (const fs::path& folder : CgroupFolders(cgroups, "")) {
    apply_quota(ReadLimit(folder / "cpu.max"), ReadLimit(folder / "cpu.max", 1));
  }
  for (const fs::path& folder : CgroupFolders(cgroups, "cpu")) {
    apply_quota(ReadLimit(folder / "cpu.cfs_quota_us"), ReadLimit(folder / "cpu.cfs_period_us"));
  }
  return std::max<int>(cores, 1);
}

int64_t UsableMemoryBytes(const Cgroups& cgroups) {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const auto apply_limits = [&](std::string_view controller, const char* name) {
    for (const fs::path& folder : CgroupFolders(cgroups, controller)) {
      bytes = std::min(bytes, ReadLimit(folder / name).value_or(bytes));
    }
  };
  apply_limits("", "memory.max");
  apply_limits("memory", "memory.limit_in_bytes");
  return bytes;
}

}  // namespace ballast
