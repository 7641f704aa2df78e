// A name on the command line stands for a standard stream, a URI or a local path.

#pragma once

#include <optional>
#include <string>

namespace ballast::cli {

inline constexpr char kStandardStream[] = "-";

// Returns whether the name starts with a scheme, as "s3://" does.
bool IsUri(const std::string& name);

// Returns whether the name is "-", or another name for wherever standard output leads, such as
// /dev/stdout.
bool IsStandardOutput(const std::string& name);

// These return the absolute path by which another process could read or write the file or
// folder. They return nothing for a stream, a device, or a name that only this process can
// resolve.
std::optional<std::string> SharedInputPath(const std::string& name);
std::optional<std::string> SharedOutputPath(const std::string& name);

}  // namespace ballast::cli
