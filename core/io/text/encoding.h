// Converts between the bytes of a text file and UTF-8, which is all that the parsers and the
// writers see. An encoding is any name that iconv knows.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"

#include "core/io/files/input.h"

namespace ballast::io {

inline constexpr std::string_view kUtf8 = "utf-8";
inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// The contents of a text file after its byte-order mark.
struct TextStream {
  // A file in UTF-8 passes through unchecked, so that its reader can check pieces in parallel. For
  // any other encoding, reading fails with UndecodableError at the first byte that does not fit.
  std::shared_ptr<arrow::io::InputStream> text;
  std::string encoding;
  bool has_mark = false;
  // Where `text` starts in the file, if it is the file's own bytes.
  std::optional<int64_t> file_offset;
};

// A byte-order mark gives the encoding. Without one it is `stated`, or UTF-8 if that is empty.
// Returns InvalidArgument if iconv does not know the name.
absl::StatusOr<TextStream> OpenText(const Input& input, std::string_view stated);

// Converts whole lines of UTF-8. The results of several calls may be joined. Returns
// InvalidArgument for a character that the encoding lacks.
absl::StatusOr<std::string> EncodeText(std::string_view text, const std::string& encoding);

// The error for a line, counted from 1, that has a byte which does not fit the encoding.
absl::Status UndecodableError(int64_t line, std::string_view encoding);

}  // namespace ballast::io
