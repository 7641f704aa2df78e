#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"

#include "core/io/file_format.h"
#include "core/io/reader.h"
#include "core/io/text/chunker.h"

namespace ballast::io {

// Peeks at as many whole lines of a part as are needed to detect its layout.
absl::StatusOr<std::string_view> ReadHead(Chunker& chunker, Format format, int skip_lines);

// Rewrites the UTF-8 text of one part as it is read. It must give the same text every time.
using TextFilter =
    std::function<std::shared_ptr<arrow::io::InputStream>(std::shared_ptr<arrow::io::InputStream>)>;

// Surveys the parts, in any text format, in one parallel pass. That leaves an index of chunks, with
// which a scan reads and decodes each on its own. `filters` is empty, or has an entry for each
// part, which is null if the part is read as it is.
absl::StatusOr<std::unique_ptr<Reader>> OpenTextReader(ReaderRequest request,
                                                       std::vector<TextFilter> filters);
inline absl::StatusOr<std::unique_ptr<Reader>> OpenTextReader(ReaderRequest request) {
  return OpenTextReader(std::move(request), {});
}

}  // namespace ballast::io
