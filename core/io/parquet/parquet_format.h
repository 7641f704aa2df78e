#pragma once

#include "core/io/file_format.h"

namespace ballast::io {

// Apache Parquet.
extern const FileFormat kParquetFormat;

}  // namespace ballast::io
