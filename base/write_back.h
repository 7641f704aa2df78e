#pragma once

#include <cstdint>
#include <future>
#include <memory>

namespace ballast {

// Keeps the disk at work on a growing file, from a thread of its own, which leaves the final sync
// little to wait for. The thread goes on until it has caught up, even if the writer pauses. The
// file may be closed at any time. Destruction waits only for the piece that is under way.
//
// The kernel reports a lost write once, so a sync would not repeat it. Both calls therefore return
// its errno from then on, and otherwise 0.
class WriteBack {
 public:
  WriteBack();
  WriteBack(WriteBack&&) = default;
  ~WriteBack();

  // Says that the file now has `size` bytes. Does not wait for the disk. Not thread-safe.
  int Advance(int descriptor, int64_t size);
  // Waits for the thread. Thread-safe.
  int Await() const;

 private:
  struct Backlog;

  std::shared_ptr<Backlog> backlog_;
  std::shared_future<int> outcome_;
};

}  // namespace ballast
