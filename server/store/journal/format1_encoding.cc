#include "server/store/journal/format1_encoding.h"

#include <string>

#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/files/input.h"

namespace ballast::server {
namespace {

// The encodings to try, in order.
absl::StatusOr<std::vector<std::string>> Candidates(const std::vector<io::Part>& parts) {
  using Names = std::vector<std::string>;
  constexpr int kTwoUnits = 4;
  for (const io::Part& part : parts) {
    ASSIGN_OR_RETURN(const io::Input input, io::Input::Open(part));
    ASSIGN_OR_RETURN(const auto stream, input.OpenStream());
    ASSIGN_OR_RETURN(const auto start, io::FromArrow(stream->Read(kTwoUnits)));
    if (start->size() < kTwoUnits) continue;
    const auto has = [&](int byte) { return start->data()[byte] != 0; };
    if (has(0) && !has(1) && has(2) && !has(3)) return Names{"utf-16le"};
    if (!has(0) && has(1) && !has(2) && has(3)) return Names{"utf-16be"};
    break;
  }
  // Format 1 also let through the five bytes that Windows-1252 leaves out, as Latin-1 does.
  return Names{"", "windows-1252", "latin1"};
}

}  // namespace

absl::StatusOr<std::shared_ptr<const io::Source>> OpenWithFormat1Encoding(
    const std::vector<io::Part>& parts, io::ReadOptions options, ThreadPool& pool,
    const Progress& progress) {
  options.names_new_rows = false;
  absl::StatusOr<std::shared_ptr<const io::Source>> source;
  // Opening the table reports a part that cannot be read, with its name.
  for (const std::string& encoding : Candidates(parts).value_or(std::vector<std::string>{""})) {
    options.encoding = encoding;
    source = io::Source::Open(parts, options, pool, progress);
    if (!absl::IsInvalidArgument(source.status())) break;
  }
  return source;
}

}  // namespace ballast::server
