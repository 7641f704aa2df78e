// Lets the parts of one table of delimited text reorder its columns, or lack some of them.

#pragma once

#include <vector>

#include "absl/status/statusor.h"

#include "base/thread_pool.h"
#include "core/io/files/input.h"
#include "core/io/read_options.h"
#include "core/io/text/text_reader.h"

namespace ballast::io {

// Matches the parts' columns by name. The first of the widest parts gives the table's header. Each
// part with another header gets a filter, which moves its cells under that header as they are
// spelled, and leaves a column that it lacks empty. Returns no filters if the parts agree, or if
// the first has no header, and InvalidArgument if a part has a column that the widest lacks.
// Sets the `partial_columns` of `options`.
absl::StatusOr<std::vector<TextFilter>> AlignParts(const std::vector<Input>& inputs,
                                                   ReadOptions& options, ThreadPool& pool);

}  // namespace ballast::io
