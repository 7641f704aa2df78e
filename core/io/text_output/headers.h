#pragma once

#include <string>
#include <vector>

#include "core/io/sink.h"
#include "core/io/text/style.h"
#include "core/io/text_output/column_extent.h"

namespace ballast::io {

// What comes before the rows of CSV, ARFF or KEEL. If `continues`, that is the source's own
// preamble, with the output's further columns named in it.
std::string MakeHeader(const SinkOptions& options, const TextStyle& style,
                       const std::vector<ColumnExtent>& summaries, bool continues);

}  // namespace ballast::io
