#pragma once

#include <string>
#include <vector>

#include "core/io/sink.h"
#include "core/io/text/column_summary.h"
#include "core/io/text/style.h"

namespace ballast::io {

// What comes before the rows of CSV, ARFF or KEEL. If `continues`, that is the source's own
// preamble, with the output's further columns named in it.
std::string MakeHeader(const SinkOptions& options, const TextStyle& style,
                       const std::vector<ColumnSummary>& summaries, bool continues);

}  // namespace ballast::io
