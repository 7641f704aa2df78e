// These functions write text that must match the output of LIBSVM's programs byte for byte, which
// io::Sink does not promise.

#pragma once

#include <charconv>
#include <iterator>
#include <string>

#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"

#include "base/pipeline.h"
#include "core/io/sink.h"

namespace ballast::model {

// These are the numbers of digits that printf's "%g" and "%.17g" write.
inline constexpr int kShortDigits = 6;
inline constexpr int kFullDigits = 17;

inline void AppendRounded(double value, int digits, std::string& out) {
  char text[32];
  out.append(text,
             std::to_chars(text, std::end(text), value, std::chars_format::general, digits).ptr);
}

// Compresses a piece of text as `file` asks, on any thread. The step that it returns writes it.
absl::StatusOr<Pipeline::Step> PrepareText(std::string text, const io::SinkOptions& file,
                                           arrow::io::OutputStream& out);

}  // namespace ballast::model
