#include "base/host.h"

#include "tests/support/files.h"

namespace ballast {
namespace {

TEST(Host, ObeysCgroupV2Limits) {
  const ScratchFolder cgroup;
  cgroup.Write("cpu.max", "50000 100000\n");
  cgroup.Write("memory.max", "1048576\n");
  EXPECT_EQ(UsableCores({cgroup.path()}), 1);
  EXPECT_EQ(UsableMemoryBytes({cgroup.path()}), 1048576);
}

TEST(Host, ObeysCgroupV1Limits) {
  const ScratchFolder cgroup;
  cgroup.Write("cpu/cpu.cfs_quota_us", "100000\n");
  cgroup.Write("cpu/cpu.cfs_period_us", "100000\n");
  cgroup.Write("memory/memory.limit_in_bytes", "4096\n");
  EXPECT_EQ(UsableCores({cgroup.path()}), 1);
  EXPECT_EQ(UsableMemoryBytes({cgroup.path()}), 4096);
}

TEST(Host, ObeysTheLeastLimitFromItsOwnCgroupUpward) {
  const ScratchFolder cgroup;
  cgroup.Write("system.slice/memory.max", "8192\n");
  cgroup.Write("system.slice/a:b.service/memory.max", "16384\n");
  cgroup.Write("system.slice/a:b.service/cpu.max", "100000 100000\n");
  cgroup.Write("system.slice/other.service/memory.max", "1\n");
  const Cgroups second = {cgroup.path(), cgroup.Write("v2", "0::/system.slice/a:b.service\n")};
  EXPECT_EQ(UsableCores(second), 1);
  EXPECT_EQ(UsableMemoryBytes(second), 8192);

  cgroup.Write("cpu/job/cpu.cfs_quota_us", "100000\n");
  cgroup.Write("cpu/job/cpu.cfs_period_us", "100000\n");
  cgroup.Write("memory/step/memory.limit_in_bytes", "4096\n");
  const Cgroups first = {cgroup.path(), cgroup.Write("v1", "4:memory:/step\n3:cpu,cpuacct:/job\n")};
  EXPECT_EQ(UsableCores(first), 1);
  EXPECT_EQ(UsableMemoryBytes(first), 4096);
}

TEST(Host, UnlimitedCgroupGivesTheWholeMachine) {
  const ScratchFolder absent;
  const ScratchFolder cgroup;
  cgroup.Write("cpu.max", "max 100000\n");
  cgroup.Write("cpu/cpu.cfs_quota_us", "-1\n");
  cgroup.Write("cpu/cpu.cfs_period_us", "100000\n");
  cgroup.Write("memory.max", "max\n");
  EXPECT_EQ(UsableCores({cgroup.path()}), UsableCores({absent.path()}));
  EXPECT_EQ(UsableMemoryBytes({cgroup.path()}), UsableMemoryBytes({absent.path()}));
}

}  // namespace
}  // namespace ballast
