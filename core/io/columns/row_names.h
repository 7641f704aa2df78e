// R refuses a table whose row names repeat or are missing, so new rows get names of their own.

#pragma once

#include "absl/status/statusor.h"

#include "core/io/sink.h"

namespace ballast::io {

// If the source's first column holds R's row names, the result makes the rows of `make`, and
// numbers those without a name from above the source's largest. Otherwise it is `make` itself.
absl::StatusOr<RowMaker> WithRowNames(RowMaker make, const Source& source);

}  // namespace ballast::io
