// The one count of the host memory that this process has promised, and the limit on it.
//
// The daemon charges each job's reservation and each result that it keeps. Pipelines charge the
// blocks that they have in flight, and readers and writers what they hold for a whole file. The
// count is a sum of estimates: nothing here allocates. All of it is thread-safe, but each
// MemoryCharge belongs to one thread at a time.

#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"

namespace ballast {

// There is no limit until one is set.
void SetProcessMemoryLimit(int64_t bytes);

// Returns the ResourceExhausted error of work that needs more than `limit`. The message gives both
// figures, says `what` the memory is for, and ends with `advice` on how to need less.
absl::Status MemoryLimitError(double needed, int64_t limit, std::string_view what,
                              std::string_view advice);

// A number of bytes that counts against the limit until this object is destroyed.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  ~MemoryCharge() { Set(0); }

  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;

  // Changes the charge, even if that takes the count over the limit.
  void Set(int64_t bytes);

  // Changes the charge and returns true, unless that would take the count over the limit.
  bool TrySet(int64_t bytes);

  // Changes the charge for something that grows as a file is read or written, and so cannot wait
  // for memory. Returns MemoryLimitError if it alone would leave no room for a block of rows.
  absl::Status SetOrRefuse(int64_t bytes, std::string_view what, std::string_view advice);

 private:
  int64_t bytes_ = 0;
};

}  // namespace ballast
