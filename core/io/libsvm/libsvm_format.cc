#include "core/io/libsvm/libsvm_format.h"

#include <utility>

#include "core/io/expected_table.h"
#include "core/io/libsvm/libsvm_parser.h"
#include "core/io/text/text_reader.h"
#include "core/io/text_output/line_writer.h"
#include "core/io/text_output/text_encoder.h"

namespace ballast::io {
namespace {

absl::StatusOr<std::unique_ptr<TextParser>> MakeParser(std::string_view head,
                                                       const ReadOptions& options,
                                                       bool /*backslashes*/) {
  return MakeLibsvmParser(head, options.expected && options.expected->multi_label);
}

absl::StatusOr<std::unique_ptr<LineWriter>> MakeWriter(const SinkOptions& options,
                                                       const TextStyle& style, bool /*continues*/) {
  return MakeLibsvmWriter(options, style);
}

}  // namespace

constexpr FileFormat kLibsvmFormat = {.id = Format::kLibsvm,
                                      .name = "LIBSVM",
                                      .extensions = ".libsvm .svm .svmlight",
                                      .has_untyped_cells = true,
                                      .recognizes = LooksLikeLibsvm,
                                      .open_reader = OpenTextReader,
                                      .make_encoder = MakeTextEncoder,
                                      .make_parser = MakeParser,
                                      .make_writer = MakeWriter};

}  // namespace ballast::io
