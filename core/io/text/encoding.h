#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"

#include "core/io/input.h"
#include "core/io/read_options.h"

namespace ballast::io {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// The contents of a text part after its byte-order mark. UTF-16 is turned into UTF-8. Other bytes
// stay as they are, since the syntax of every format is ASCII.
struct TextStream {
  std::shared_ptr<arrow::io::InputStream> text;
  Encoding encoding = Encoding::kUtf8;
  bool has_mark = false;
};

// A byte-order mark outweighs `stated`. Never guesses Windows-1252, which takes the whole text.
absl::StatusOr<TextStream> OpenText(const Input& input, std::optional<Encoding> stated);

inline bool IsUtf16(Encoding encoding) {
  return encoding == Encoding::kUtf16Le || encoding == Encoding::kUtf16Be;
}

bool IsUtf8(std::string_view text);
std::string FromWindows1252(std::string_view text);
// As valid UTF-8: other text, or any if `windows_1252`, is taken for Windows-1252.
std::string AsUtf8(std::string_view text, bool windows_1252);
// Both take valid UTF-8. Text with a character that Windows-1252 lacks is left as it is.
std::string ToWindows1252(std::string_view text);
std::string ToUtf16(std::string_view text, Encoding encoding);

}  // namespace ballast::io
