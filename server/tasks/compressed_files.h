// Model files, which are compressed on their way out and decompressed on their way in.

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/io/sink.h"
#include "server/store/input_files.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// Calls `consume` with the file's bytes, compressed as `options` ask, a piece at a time.
absl::Status ReadPacked(const StoredFile& file, const io::SinkOptions& options,
                        const std::function<absl::Status(std::string_view)>& consume);

// The files' bytes, joined and decompressed. ResourceExhausted if they are more than `limit`.
absl::StatusOr<std::string> ReadUnpacked(const InputFiles& files, int64_t limit);

}  // namespace ballast::server
