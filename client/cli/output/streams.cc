#include "client/cli/output/streams.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

#include "base/text.h"

namespace ballast::cli {

absl::Status Write(Stream stream, std::string_view bytes) {
  const int fd = stream == Stream::kOutput ? STDOUT_FILENO : STDERR_FILENO;
  while (!bytes.empty()) {
    if (const ssize_t written = write(fd, bytes.data(), bytes.size()); written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN || errno == EINTR) {
      pollfd request{.fd = fd, .events = POLLOUT};
      poll(&request, 1, -1);
    } else {
      return absl::InternalError(absl::StrCat("cannot write standard ",
                                              stream == Stream::kOutput ? "output" : "error", ": ",
                                              std::generic_category().message(errno)));
    }
  }
  return absl::OkStatus();
}

void PrintMessage(std::string_view kind, std::string_view message) {
  std::string text = absl::StrCat("ballast: ", kind, ": ");
  for (const std::string_view line : absl::StrSplit(message, '\n')) {
    absl::StrAppend(&text, Printable(line), "\n");
  }
  Write(Stream::kError, text).IgnoreError();
}

}  // namespace ballast::cli
