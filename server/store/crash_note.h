#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

#include "base/file_descriptor.h"
#include "base/thread_pool.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// How a daemon tells the next one that it went down by its own fault. A daemon that is killed from
// outside leaves no note, so its jobs are not blamed. Thread-safe.
class CrashNote {
 public:
  static absl::StatusOr<std::unique_ptr<CrashNote>> Open(const StateFolder& folder);
  ~CrashNote();

  // What the last daemon wrote, such as "SIGSEGV", or nothing.
  const std::string& previous() const { return previous_; }

  // Safe in a signal handler.
  void Write(std::string_view cause);
  void Clear();
  // The kernel's kill for lack of memory cannot be caught, so the note stands for as long as the
  // process holds nearly all of `usable`, or of what others leave it. Call it often, from one
  // thread.
  void WatchMemory(int64_t usable);

  // Writes the note on a signal that the process brings on itself. One object at a time may.
  // A thread that runs jobs must call GuardThread, or an overflow of its stack goes unnoted.
  void CatchFaults();
  static void GuardThread();
  // For each thread of a pool that is idle.
  static void GuardThreads(ThreadPool& pool);

 private:
  CrashNote(FileDescriptor file, std::string previous)
      : file_(std::move(file)), previous_(std::move(previous)) {}

  void Put(std::string_view text);

  const FileDescriptor file_;
  const std::string previous_;
  std::atomic<bool> written_ = false;
  bool short_of_memory_ = false;
};

}  // namespace ballast::server
