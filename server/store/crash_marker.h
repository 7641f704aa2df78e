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

// A file through which a daemon tells the next one that it crashed. A daemon that is killed from
// outside leaves no marker, so its jobs are not blamed. Thread-safe.
class CrashMarker {
 public:
  static absl::StatusOr<std::unique_ptr<CrashMarker>> Open(const StateFolder& folder);
  ~CrashMarker();

  // Returns what the previous daemon wrote, such as "SIGSEGV", or an empty string.
  const std::string& previous() const { return previous_; }

  // Records the cause of a crash. It is safe to call from a signal handler.
  void Write(std::string_view cause);
  void Clear();
  // The kernel's out-of-memory kill cannot be caught. So this keeps the marker written for as long
  // as the process holds nearly all of `usable`, or of what other processes leave it. Call it
  // often, from one thread.
  void WatchMemory(int64_t usable);

  // Installs handlers that write the marker on a signal that the process causes itself. Only one
  // object may do so at a time. A thread that runs jobs must call InstallSignalStack, or an
  // overflow of its stack is not recorded.
  void InstallFaultHandlers();
  static void InstallSignalStack();
  // Calls InstallSignalStack on each thread of an idle pool.
  static void InstallSignalStacks(ThreadPool& pool);

 private:
  CrashMarker(FileDescriptor file, std::string previous)
      : file_(std::move(file)), previous_(std::move(previous)) {}

  void Put(std::string_view text);

  const FileDescriptor file_;
  const std::string previous_;
  std::atomic<bool> written_ = false;
  bool short_of_memory_ = false;
};

}  // namespace ballast::server
