#pragma once

#include "core/io/file_format.h"

namespace ballast::io {

// A sheet of an Excel workbook. It is converted to CSV in memory, and then read as that, so its
// header, types and roles follow the same rules.
extern const FileFormat kXlsxFormat;

}  // namespace ballast::io
