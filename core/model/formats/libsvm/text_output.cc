#include "core/model/formats/libsvm/text_output.h"

#include <utility>

#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/compression/codecs.h"

namespace ballast::model {

absl::StatusOr<Pipeline::Step> PrepareText(std::string text, const io::SinkOptions& file,
                                           arrow::io::OutputStream& out) {
  std::shared_ptr<arrow::Buffer> bytes = arrow::Buffer::FromString(std::move(text));
  const io::Compression compression = file.compression.value_or(io::CompressionOfName(file.name));
  if (compression != io::Compression::kNone) {
    ASSIGN_OR_RETURN(bytes, io::Compress(compression, *bytes));
  }
  return [bytes, &out] { return io::FromArrow(out.Write(bytes)); };
}

}  // namespace ballast::model
