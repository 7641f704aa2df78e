// How the log of a Delta table names its files, and how those are found among a table's parts.
//
// A path is decoded. It is relative to the table's folder, or else an absolute path or a URI.

#pragma once

#include <string>
#include <string_view>

#include "core/io/files/part.h"

namespace ballast::io::delta {

// Returns the path that a URI in the log stands for. A file: URI becomes an absolute path.
std::string DecodePath(std::string_view uri);

// Returns whether the path starts with a scheme, as "s3://" does.
bool HasScheme(std::string_view path);
bool IsAbsolute(std::string_view path);

// What follows the last '/', and what comes before it. A path without one has an empty folder.
std::string_view FileName(std::string_view path);
std::string_view FolderName(std::string_view path);

// The path of a part is its folder and the last component of its name. Both are kept with an upload
// and with a stored copy, so these are read just as the table itself is.
std::string PathOf(const Part& part);

}  // namespace ballast::io::delta
