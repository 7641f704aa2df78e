#include "server/store/file_pieces.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/strings/str_cat.h"

#include "base/arithmetic.h"
#include "base/buffer.h"
#include "base/file_descriptor.h"
#include "base/status_macros.h"

namespace ballast::server {

absl::Status ReadPieces(const std::filesystem::path& path,
                        const std::function<absl::Status(std::string_view)>& consume) {
  Buffer<char> piece(kMiB);
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  while (file.valid()) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), piece.data(), piece.size()));
    if (size == 0) return absl::OkStatus();
    if (size < 0) break;
    RETURN_IF_ERROR(consume(std::string_view(piece.data(), size)));
  }
  return absl::InternalError(
      absl::StrCat("cannot read ", path.string(), ": ", std::generic_category().message(errno)));
}

}  // namespace ballast::server
