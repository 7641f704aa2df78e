#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace ballast::cli {

enum class Stream { kOutput, kError };

// Writes to a standard stream, unbuffered.
absl::Status Write(Stream stream, std::string_view bytes);

// Writes "ballast: KIND: MESSAGE" to standard error.
void PrintMessage(std::string_view kind, std::string_view message);

}  // namespace ballast::cli
