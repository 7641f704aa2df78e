#include "client/cpp/private_daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"

namespace ballast::client {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;

constexpr char kProgramName[] = "ballastd";
// A GPU driver that is not loaded yet can take many seconds to start.
constexpr milliseconds kStartTimeout(120'000);
constexpr milliseconds kStopTimeout(20'000);
constexpr off_t kLogTailBytes = 4096;

// A bare name makes posix_spawnp search PATH.
fs::path DefaultProgram() {
  std::error_code error;
  const fs::path sibling = fs::read_symlink("/proc/self/exe", error).replace_filename(kProgramName);
  return !error && access(sibling.c_str(), X_OK) == 0 ? sibling : kProgramName;
}

absl::Status StartError(int error) {
  return absl::InternalError(absl::ErrnoToStatus(error, "cannot start a private daemon").message());
}

// Returns the ends for reading and for writing.
absl::StatusOr<std::pair<FileDescriptor, FileDescriptor>> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return StartError(errno);
  return std::pair(FileDescriptor(ends[0]), FileDescriptor(ends[1]));
}

// Reads up to and including `last`, or to the end of the pipe. Nothing, after a silence of
// `timeout`.
std::optional<std::string> ReadUntil(int fd, std::optional<char> last, milliseconds timeout) {
  std::string text;
  while (text.empty() || text.back() != last) {
    pollfd request{.fd = fd, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&request, 1, timeout.count())) <= 0) return std::nullopt;
    char byte = 0;
    if (TEMP_FAILURE_RETRY(read(fd, &byte, 1)) != 1) break;
    text += byte;
  }
  return text;
}

std::string Tail(int fd) {
  const off_t size = std::max<off_t>(lseek(fd, 0, SEEK_END), 0);
  std::string text(std::min(size, kLogTailBytes), '\0');
  text.resize(std::max<ssize_t>(pread(fd, text.data(), text.size(), size - text.size()), 0));
  absl::StripAsciiWhitespace(&text);
  return text;
}

std::string DescribeEnd(int wait_status) {
  if (WIFEXITED(wait_status)) return absl::StrCat("exited with status ", WEXITSTATUS(wait_status));
  if (WTERMSIG(wait_status) == SIGKILL) return "was killed, perhaps for lack of memory";
  return absl::StrCat("died of signal ", WTERMSIG(wait_status));
}

// A daemon that crashed could not remove the folder that holds its socket.
void RemoveFolderOf(std::string_view address) {
  constexpr std::string_view kScheme = "unix:";
  if (!address.starts_with(kScheme)) return;
  std::error_code error;
  const fs::path folder = fs::path(address.substr(kScheme.size())).parent_path();
  if (folder.filename().string().starts_with("ballast-")) fs::remove_all(folder, error);
}

}  // namespace

absl::StatusOr<std::unique_ptr<PrivateDaemon>> PrivateDaemon::Start(fs::path program) {
  if (program.empty()) program = DefaultProgram();
  std::unique_ptr<PrivateDaemon> daemon(new PrivateDaemon);
  RETURN_IF_ERROR(daemon->Spawn(program));
  RETURN_IF_ERROR(daemon->ReadAddress());
  return daemon;
}

PrivateDaemon::~PrivateDaemon() { Stop().IgnoreError(); }

absl::Status PrivateDaemon::Spawn(const fs::path& program) {
  ASSIGN_OR_RETURN(auto input, MakePipe());
  ASSIGN_OR_RETURN(auto output, MakePipe());
  // Unlike a pipe, a file in memory never blocks its writer.
  log_ = FileDescriptor(memfd_create("ballastd.log", MFD_CLOEXEC));
  if (!log_.valid()) return StartError(errno);

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_adddup2(&actions, input.first.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.second.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log_.get(), STDERR_FILENO);
  // In a group of its own, it outlives a signal to this process's group for long enough to tidy up.
  sigset_t none_blocked;
  sigemptyset(&none_blocked);
  posix_spawnattr_setsigmask(&attributes, &none_blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  std::string name = program;
  std::string flag = "--private";
  const std::array<char*, 3> arguments = {name.data(), flag.data(), nullptr};
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, program.c_str(), &actions, &attributes, arguments.data(), environ);
  if (error == ENOENT && program == kProgramName) {
    return absl::InternalError(
        "cannot find ballastd beside this program or on PATH; install it, or name a daemon that "
        "is running");
  }
  if (error != 0) return StartError(error);
  pid_ = pid;
  stdin_pipe_ = std::move(input.second);
  output_ = std::move(output.first);
  return absl::OkStatus();
}

absl::Status PrivateDaemon::ReadAddress() {
  const std::string line = ReadUntil(output_.get(), '\n', kStartTimeout).value_or("");
  if (line.ends_with('\n')) {
    address_ = absl::StripAsciiWhitespace(line);
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(Stop());
  return absl::InternalError("the private daemon ended without serving");
}

absl::Status PrivateDaemon::Stop() {
  if (pid_ == 0) return absl::OkStatus();
  stdin_pipe_.Close();
  // Its output closes when it ends.
  const bool ended = ReadUntil(output_.get(), std::nullopt, kStopTimeout).has_value();
  if (!ended) kill(pid_, SIGKILL);
  int wait_status = 0;
  const pid_t pid = std::exchange(pid_, 0);
  TEMP_FAILURE_RETRY(waitpid(pid, &wait_status, 0));
  if (wait_status == 0) return absl::OkStatus();

  RemoveFolderOf(address_);
  const std::string log = Tail(log_.get());
  return absl::InternalError(absl::StrCat("the private daemon ",
                                          ended ? DescribeEnd(wait_status) : "hung and was killed",
                                          log.empty() ? "" : ". Its log ends:\n", log));
}

}  // namespace ballast::client
