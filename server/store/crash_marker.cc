#include "server/store/crash_marker.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <latch>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"

namespace ballast::server {
namespace {

constexpr char kMarkerFileName[] = "crash";
// The file keeps one size, so that a note needs no room on a full disk. A zero byte ends its text.
constexpr size_t kFileBytes = 512;
constexpr size_t kSignalStackBytes = kMiB / 16;
constexpr double kShareThatIsShort = 0.85;

struct Fault {
  int signal;
  std::string_view name;
  struct sigaction earlier;
};

std::array<Fault, 5> faults = {{{SIGSEGV, "SIGSEGV"},
                                {SIGBUS, "SIGBUS"},
                                {SIGILL, "SIGILL"},
                                {SIGFPE, "SIGFPE"},
                                {SIGABRT, "SIGABRT"}}};
std::atomic<CrashMarker*> installed_marker = nullptr;

void OnFault(int signal, siginfo_t* info, void* /*context*/) {
  const bool from_kernel = info->si_code > 0;
  for (const Fault& fault : faults) {
    if (fault.signal != signal) continue;
    CrashMarker* note = installed_marker;
    if (note != nullptr && (from_kernel || info->si_pid == getpid())) note->Write(fault.name);
    sigaction(signal, &fault.earlier, nullptr);
  }
  if (from_kernel) return;  // It comes again with its instruction, to the earlier handler.
  std::signal(signal, SIG_DFL);
  raise(signal);
}

// What is not backed by a file.
int64_t HeldBytes() {
  int64_t mapped = 0;
  int64_t resident = 0;
  int64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * sysconf(_SC_PAGESIZE);
}

// What the machine could still give, without swapping.
int64_t AvailableMachineBytes() {
  std::ifstream file("/proc/meminfo");
  int64_t kib = 0;
  for (std::string word; file >> word;) {
    if (word == "MemAvailable:" && file >> kib) return kib * kKiB;
  }
  return std::numeric_limits<int64_t>::max();
}

// Where a thread handles signals, unless it has such a stack already.
class SignalStack {
 public:
  SignalStack() {
    stack_t stack = {};
    if (sigaltstack(nullptr, &stack) != 0 || stack.ss_flags != SS_DISABLE) return;
    memory_.resize(kSignalStackBytes);
    stack = {.ss_sp = memory_.data(), .ss_size = memory_.size()};
    sigaltstack(&stack, nullptr);
  }

  ~SignalStack() {
    const stack_t none = {.ss_flags = SS_DISABLE};
    if (!memory_.empty()) sigaltstack(&none, nullptr);
  }

 private:
  std::vector<char> memory_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CrashMarker>> CrashMarker::Open(const StateFolder& folder) {
  const std::string path = folder.path() / kMarkerFileName;
  FileDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  std::array<char, kFileBytes + 1> text{};
  if (!file.valid() || pread(file.get(), text.data(), kFileBytes, 0) < 0) {
    return absl::FailedPreconditionError(
        absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", path)).message());
  }
  return std::unique_ptr<CrashMarker>(new CrashMarker(std::move(file), text.data()));
}

CrashMarker::~CrashMarker() {
  if (short_of_memory_) Clear();
  if (installed_marker != this) return;
  for (const Fault& fault : faults) sigaction(fault.signal, &fault.earlier, nullptr);
  installed_marker = nullptr;
}

void CrashMarker::Write(std::string_view cause) {
  if (!written_.exchange(true)) Put(cause);
}

void CrashMarker::Clear() {
  if (!written_) Put("");
}

void CrashMarker::WatchMemory(int64_t usable) {
  const int64_t held = HeldBytes();
  const bool is_short =
      held > kShareThatIsShort * (held + std::min(usable - held, AvailableMachineBytes()));
  if (std::exchange(short_of_memory_, is_short) == is_short || written_) return;
  Put(is_short ? "it ran out of memory" : "");
}

void CrashMarker::InstallFaultHandlers() {
  installed_marker = this;
  struct sigaction action = {};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (Fault& fault : faults) sigaction(fault.signal, &action, &fault.earlier);
}

void CrashMarker::InstallSignalStack() { static thread_local const SignalStack stack; }

void CrashMarker::InstallSignalStacks(ThreadPool& pool) {
  // No thread can take a second turn until each has taken one.
  const auto all = std::make_shared<std::latch>(pool.threads());
  for (int i = 0; i < pool.threads(); ++i) {
    pool.Schedule([all] {
      InstallSignalStack();
      all->arrive_and_wait();
    });
  }
}

void CrashMarker::Put(std::string_view text) {
  std::array<char, kFileBytes> block{};
  text.copy(block.data(), block.size());
  [[maybe_unused]] const ssize_t written = pwrite(file_.get(), block.data(), block.size(), 0);
}

}  // namespace ballast::server
