#include "core/io/ipc/ipc_format.h"

#include <utility>

#include "core/io/ipc/ipc_encoder.h"
#include "core/io/ipc/ipc_reader.h"

namespace ballast::io {
namespace {

absl::StatusOr<std::unique_ptr<Reader>> OpenEitherIpc(ReaderRequest request) {
  return OpenIpcReader(request.format, std::move(request.inputs), request.pool, request.progress);
}

}  // namespace

constexpr FileFormat kArrowFileFormat = {
    .id = Format::kArrowFile,
    .name = "Arrow",
    .extensions = ".arrow .feather",
    .recognizes = [](std::string_view start, bool) { return StartsWithSignature(start, "ARROW1"); },
    .open_reader = OpenEitherIpc,
    .make_encoder = MakeIpcEncoder};

constexpr FileFormat kArrowStreamFormat = {
    .id = Format::kArrowStream,
    .name = "Arrow stream",
    .extensions = ".arrows",
    .recognizes = [](std::string_view start,
                     bool) { return start.starts_with("\xff\xff\xff\xff"); },
    .open_reader = OpenEitherIpc,
    .make_encoder = MakeIpcEncoder};

}  // namespace ballast::io
