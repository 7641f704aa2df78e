#include "base/memory_tracker.h"

#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/str_format.h"

#include "base/arithmetic.h"

namespace ballast {
namespace {

std::atomic<int64_t> process_limit = std::numeric_limits<int64_t>::max();
std::atomic<int64_t> charged = 0;

}  // namespace

void SetProcessMemoryLimit(int64_t bytes) { process_limit = bytes; }

absl::Status MemoryLimitError(double needed, int64_t limit, std::string_view what,
                              std::string_view advice) {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "this job needs about %.0f MiB of memory for %s, and may use %d MiB; %s, or give the daemon "
      "more memory",
      std::ceil(needed / kMiB), what, limit / kMiB, advice));
}

void MemoryCharge::Set(int64_t bytes) { charged += bytes - std::exchange(bytes_, bytes); }

bool MemoryCharge::TrySet(int64_t bytes) {
  const int64_t more = bytes - bytes_;
  int64_t before = charged;
  do {
    if (more > 0 && more > process_limit - before) return false;
  } while (!charged.compare_exchange_weak(before, before + more));
  bytes_ = bytes;
  return true;
}

absl::Status MemoryCharge::SetOrRefuse(int64_t bytes, std::string_view what,
                                       std::string_view advice) {
  const int64_t limit = process_limit;
  // A quarter of the limit stays free for the block that is being read or written.
  const double needed = bytes / 0.75;
  if (needed > limit) return MemoryLimitError(needed, limit, what, advice);
  Set(bytes);
  return absl::OkStatus();
}

}  // namespace ballast
