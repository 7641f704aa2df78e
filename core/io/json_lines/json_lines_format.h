#pragma once

#include "core/io/file_format.h"

namespace ballast::io {

// JSON Lines, with an object for each row. A file that holds one array of such objects is read too.
extern const FileFormat kJsonLinesFormat;

}  // namespace ballast::io
