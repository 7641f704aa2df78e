#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "absl/status/status.h"

namespace ballast::server {

// Calls `consume` with a file's bytes, a piece at a time.
absl::Status ReadPieces(const std::filesystem::path& path,
                        const std::function<absl::Status(std::string_view)>& consume);

}  // namespace ballast::server
