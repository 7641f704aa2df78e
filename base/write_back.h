#pragma once

#include <cstdint>
#include <future>

namespace ballast {

// Keeps the disk at work on a growing file, from a thread of its own, which leaves the final sync
// little to wait for. The file may be closed at any time. Destruction waits as Await does.
//
// The kernel reports a lost write once, so a sync would not repeat it. Both calls therefore return
// its errno from then on, and otherwise 0.
class WriteBack {
 public:
  // Says that the file now has `size` bytes. Does not wait for the disk. Not thread-safe.
  int Advance(int descriptor, int64_t size);
  // Waits for what is under way. Thread-safe.
  int Await() const;

 private:
  int64_t started_ = 0;  // The disk has been asked to start on the bytes before this.
  std::shared_future<int> outcome_;
};

}  // namespace ballast
