#pragma once

#include <memory>

#include "absl/status/statusor.h"

#include "core/io/csv/layout.h"
#include "core/io/read_options.h"
#include "core/io/text/parser.h"

namespace ballast::io {

// For the rows of delimited text, ARFF and KEEL.
absl::StatusOr<std::unique_ptr<TextParser>> MakeDelimitedParser(Layout layout,
                                                                const ReadOptions& options);

}  // namespace ballast::io
