// Model files, which are compressed on their way out and decompressed on their way in.

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/io/sink.h"
#include "server/store/access/input_files.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// Hands a piece of a file to `consume`, in frames of the compression that the options ask for.
absl::Status CompressPiece(std::string_view piece, const io::SinkOptions& options,
                           const std::function<absl::Status(std::string_view)>& consume);

// Calls `consume` with the file's bytes, compressed as `options` ask, a piece at a time.
absl::Status ReadCompressed(const StoredFile& file, const io::SinkOptions& options,
                            const std::function<absl::Status(std::string_view)>& consume);

// Returns the bytes of all the files, joined and decompressed, or ResourceExhausted if they are
// more than `limit`.
absl::StatusOr<std::string> ReadDecompressed(const InputFiles& files, int64_t limit);

}  // namespace ballast::server
