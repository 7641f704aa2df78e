#pragma once

#include "core/io/file_format.h"

namespace ballast::io {

// LIBSVM's lines of a label and then index:value pairs.
extern const FileFormat kLibsvmFormat;

}  // namespace ballast::io
