#include "server/store/temporary_folder.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace ballast::server {
namespace {

namespace fs = std::filesystem;

constexpr char kPrefix[] = "ballast-";

// It names the machine, since the locks of a shared file system may hold on one machine only.
std::string LockName() {
  utsname system = {};
  uname(&system);
  return absl::StrCat("in-use-on-", system.nodename);
}

// Deletes this user's folders that have a lock file which no process holds.
void RemoveAbandoned(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& folder = entry->path();
    struct stat status = {};
    if (!folder.filename().native().starts_with(kPrefix) || lstat(folder.c_str(), &status) != 0 ||
        !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
      continue;
    }
    const FileDescriptor lock(open((folder / LockName()).c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
    std::error_code ignored;
    if (lock.valid() && flock(lock.get(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(folder, ignored);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<TemporaryFolder>> TemporaryFolder::Create(const fs::path& parent) {
  RemoveAbandoned(parent);
  std::string path = parent / absl::StrCat(kPrefix, "XXXXXX");
  if (mkdtemp(path.data()) == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot keep state in ", parent.string(), ": ", std::generic_category().message(errno)));
  }
  std::unique_ptr<TemporaryFolder> folder(new TemporaryFolder(path));
  folder->StartCleaner();
  folder->Lock();
  return folder;
}

void TemporaryFolder::Lock() {
  // The file gets its name only once it is locked, or another process might find it free.
  const fs::path unlocked = path_ / "lock";
  lock_ = FileDescriptor(open(unlocked.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  std::error_code ignored;
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) fs::rename(unlocked, path_ / LockName(), ignored);
}

void TemporaryFolder::StartCleaner() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const FileDescriptor input(ends[0]);
  stdin_pipe_ = FileDescriptor(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  // In a session of its own, it gets no signal that is meant for this process's group or terminal.
  // It shares standard output, so a parent that reads that to its end finds the folder gone.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  std::string shell = "/bin/sh";
  std::string flag = "-c";
  std::string script = R"(trap '' HUP INT TERM; read -r line; command -p rm -rf -- "$FOLDER")";
  std::string folder = "FOLDER=" + path_.native();
  const std::array<char*, 4> arguments = {shell.data(), flag.data(), script.data(), nullptr};
  const std::array<char*, 2> variables = {folder.data(), nullptr};
  if (posix_spawn(&cleaner_, shell.c_str(), &actions, &attributes, arguments.data(),
                  variables.data()) != 0) {
    cleaner_ = 0;
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
}

fs::path TemporaryFolder::DefaultParent() {
  std::error_code error;
  const fs::path parent = fs::absolute(fs::temp_directory_path(error), error);
  return error ? "/tmp" : parent;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  if (cleaner_ == 0) return;
  kill(cleaner_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(cleaner_, nullptr, 0));
}

}  // namespace ballast::server
