#include "core/io/csv/csv_format.h"

#include <utility>

#include "base/status_macros.h"
#include "core/io/csv/delimited_parser.h"
#include "core/io/csv/dialect.h"
#include "core/io/csv/part_alignment.h"
#include "core/io/text/text_reader.h"
#include "core/io/text_output/line_writer.h"
#include "core/io/text_output/text_encoder.h"

namespace ballast::io {
namespace {

absl::StatusOr<std::unique_ptr<Reader>> OpenDelimited(ReaderRequest request) {
  ReadOptions options = request.options;
  ASSIGN_OR_RETURN(auto filters, AlignParts(request.inputs, options, request.pool));
  return OpenTextReader(
      {request.format, std::move(request.inputs), options, request.pool, request.progress},
      std::move(filters));
}

absl::StatusOr<std::unique_ptr<TextParser>> MakeDelimitedParser(std::string_view head,
                                                                const ReadOptions& options,
                                                                bool backslashes) {
  ASSIGN_OR_RETURN(Layout layout, DetectLayout(head, options));
  layout.syntax.backslashes |= backslashes;
  return MakeDelimitedParser(std::move(layout), options);
}

}  // namespace

constexpr FileFormat kCsvFormat = {.id = Format::kCsv,
                                   .name = "CSV",
                                   .extensions = ".csv .tsv",
                                   .has_untyped_cells = true,
                                   .recognizes = [](std::string_view, bool) { return true; },
                                   .open_reader = OpenDelimited,
                                   .make_encoder = MakeTextEncoder,
                                   .make_parser = MakeDelimitedParser,
                                   .make_writer = MakeDelimitedWriter};

}  // namespace ballast::io
