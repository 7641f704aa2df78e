#pragma once

#include <memory>

#include "arrow/type_fwd.h"

namespace ballast::io {

using ArrayPointer = std::shared_ptr<arrow::Array>;
using BatchPointer = std::shared_ptr<arrow::RecordBatch>;
using BufferPointer = std::shared_ptr<arrow::Buffer>;

}  // namespace ballast::io
