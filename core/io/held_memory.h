// Counts the parts of a table that stay in memory whole: workbooks, which are converted to text,
// Parquet and Arrow files that were compressed from outside, and bytes that never were a file.

#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/status.h"

namespace ballast::io {

class Source;

// While one of these lives, the tables that its thread opens ask it for that memory. Without one,
// they take what they need.
class HeldMemory {
 public:
  // Waits until that many bytes in all may be held, or returns why they cannot.
  using Reserve = std::function<absl::Status(int64_t)>;

  explicit HeldMemory(Reserve reserve);
  ~HeldMemory();

  HeldMemory(const HeldMemory&) = delete;
  HeldMemory& operator=(const HeldMemory&) = delete;

  // Asks for `kept_bytes` more to hold, and for `working_bytes` beside them until the next call.
  // Only the thread that opens the table may call this.
  static absl::Status Add(int64_t kept_bytes, int64_t working_bytes = 0);

 private:
  const Reserve reserve_;
  HeldMemory* const outer_;
  int64_t kept_bytes_ = 0;
};

// Returns the bytes that an open table holds for as long as it lives.
int64_t HeldBytes(const Source& source);

}  // namespace ballast::io
