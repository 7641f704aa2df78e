#include "core/io/arff/arff_format.h"

#include <utility>

#include "base/status_macros.h"
#include "core/io/arff/arff_header.h"
#include "core/io/csv/delimited_parser.h"
#include "core/io/text/text_reader.h"
#include "core/io/text_output/line_writer.h"
#include "core/io/text_output/text_encoder.h"

namespace ballast::io {
namespace {

template <Format kFormat>
bool Recognizes(std::string_view start, bool /*named_csv*/) {
  return FormatOfDeclarations(start) == kFormat;
}

template <Format kFormat>
absl::StatusOr<std::unique_ptr<TextParser>> MakeParser(std::string_view head,
                                                       const ReadOptions& options,
                                                       bool /*backslashes*/) {
  ASSIGN_OR_RETURN(Layout layout, ParseDeclarations(kFormat, head));
  return MakeDelimitedParser(std::move(layout), options);
}

template <Format kFormat>
constexpr FileFormat Make(std::string_view name, std::string_view extensions) {
  return {.id = kFormat,
          .name = name,
          .extensions = extensions,
          .has_untyped_cells = true,
          .recognizes = Recognizes<kFormat>,
          .open_reader = OpenTextReader,
          .make_encoder = MakeTextEncoder,
          .make_parser = MakeParser<kFormat>,
          .make_writer = MakeDelimitedWriter};
}

}  // namespace

constexpr FileFormat kArffFormat = Make<Format::kArff>("ARFF", ".arff");
constexpr FileFormat kKeelFormat = Make<Format::kKeel>("KEEL", ".keel");

}  // namespace ballast::io
