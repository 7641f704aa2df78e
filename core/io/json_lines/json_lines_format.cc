#include "core/io/json_lines/json_lines_format.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/json_lines/json_parser.h"
#include "core/io/json_lines/json_structure.h"
#include "core/io/json_lines/json_writer.h"
#include "core/io/text/encoding.h"
#include "core/io/text/text_reader.h"
#include "core/io/text_output/text_encoder.h"

namespace ballast::io {
namespace {

bool EndsLineAfterBracket(std::string_view start) { return start.find_first_of("\r\n") == 1; }

bool IsJsonLines(std::string_view start, bool /*named_csv*/) {
  if (!start.starts_with('{') && !start.starts_with('[')) return false;
  // The name of a column may start with a bracket too, but no quote or line ending follows that.
  const std::string_view rest = absl::StripLeadingAsciiWhitespace(start.substr(1));
  return rest.starts_with(start[0] == '{' ? '"' : '{') || EndsLineAfterBracket(start);
}

// What puts each row on a line of its own, or null if the rows are so already.
absl::StatusOr<TextFilter> FilterOf(const Input& input, const ReadOptions& options) {
  ASSIGN_OR_RETURN(const TextStream stream, OpenText(input, options.encoding));
  ASSIGN_OR_RETURN(const auto start, FromArrow(stream.text->Read(kKiB)));
  const std::string_view text = absl::StripLeadingAsciiWhitespace(std::string_view(*start));
  if (text.starts_with('[')) return TextFilter(ArrayAsLines);
  return text.starts_with('{') && EndsLineAfterBracket(text) ? TextFilter(ObjectsAsLines)
                                                             : TextFilter();
}

absl::StatusOr<std::unique_ptr<Reader>> OpenJsonLines(ReaderRequest request) {
  std::vector<TextFilter> filters(request.inputs.size());
  RETURN_IF_ERROR(request.pool.ForEach(filters.size(), [&](int64_t i) {
    const absl::StatusOr<TextFilter> filter = FilterOf(request.inputs[i], request.options);
    if (filter.ok()) filters[i] = *filter;
    return Within(request.inputs[i].name(), filter.status());
  }));
  return OpenTextReader(std::move(request), std::move(filters));
}

absl::StatusOr<std::unique_ptr<TextParser>> MakeLinesParser(std::string_view /*head*/,
                                                            const ReadOptions& /*options*/,
                                                            bool /*backslashes*/) {
  return MakeJsonParser();
}

}  // namespace

constexpr FileFormat kJsonLinesFormat = {.id = Format::kJsonLines,
                                         .name = "JSON Lines",
                                         .extensions = ".jsonl .ndjson .json",
                                         .recognizes = IsJsonLines,
                                         .open_reader = OpenJsonLines,
                                         .make_encoder = MakeTextEncoder,
                                         .make_parser = MakeLinesParser,
                                         .make_writer = MakeJsonWriter};

}  // namespace ballast::io
