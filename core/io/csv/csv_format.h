#pragma once

#include "core/io/file_format.h"

namespace ballast::io {

// Delimited text, whatever the delimiter. Text that no other format recognises is read as this.
extern const FileFormat kCsvFormat;

}  // namespace ballast::io
