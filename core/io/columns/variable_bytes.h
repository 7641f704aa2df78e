#pragma once

#include <cstdint>

#include "arrow/type_fwd.h"

namespace ballast::io {

// The bytes of its text and the elements of its lists, which 32-bit offsets may have to count.
// Of a slice, only its own rows count.
int64_t VariableBytes(const arrow::Array& array);

}  // namespace ballast::io
