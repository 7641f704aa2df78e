#pragma once

#include "core/io/file_format.h"

namespace ballast::io {

// Weka's ARFF, and KEEL's extension of it. Their rows are delimited text below a header of types.
extern const FileFormat kArffFormat;
extern const FileFormat kKeelFormat;

}  // namespace ballast::io
