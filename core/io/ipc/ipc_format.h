#pragma once

#include "core/io/file_format.h"

namespace ballast::io {

// Arrow's IPC formats: a file with a footer, also called Feather, and a stream.
extern const FileFormat kArrowFileFormat;
extern const FileFormat kArrowStreamFormat;

}  // namespace ballast::io
