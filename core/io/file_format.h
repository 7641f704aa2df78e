// To add a file format, give it a folder that defines a FileFormat, list that in the table in
// format.cc, and give it the same number in the enums Format of format.h and of data.proto.

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/io/files/input.h"
#include "core/io/format.h"
#include "core/io/read_options.h"

namespace ballast::io {

class Encoder;
class LineWriter;
class Reader;
class TextParser;
struct SinkOptions;
struct TextStyle;

// The parts of one table that is to be opened. None of them is blank.
struct ReaderRequest {
  Format format;
  std::vector<Input> inputs;
  const ReadOptions& options;
  ThreadPool& pool;
  const Progress& progress;
};

// All that Source and Sink know about one format.
struct FileFormat {
  bool has_lines() const { return make_parser != nullptr; }

  Format id;
  // The name that messages use.
  std::string_view name;
  // The extensions that name this format and no other, separated by spaces.
  std::string_view extensions;
  // As IsText in format.h.
  bool has_untyped_cells = false;
  // This says whether a file that starts so is of this format. A binary format is given the first
  // bytes, and must be certain. A format of lines is given the first text as UTF-8, without the
  // blanks before it, and is told whether the file's name says CSV.
  bool (*recognizes)(std::string_view start, bool named_csv);
  absl::StatusOr<std::unique_ptr<Reader>> (*open_reader)(ReaderRequest request);
  // Takes options whose defaults are filled in. It is null if the format is only read.
  absl::StatusOr<std::unique_ptr<Encoder>> (*make_encoder)(const SinkOptions& options) = nullptr;

  // A format of lines uses OpenTextReader and MakeTextEncoder for the two above, which call these.

  // `head` is the start of the first part. `backslashes` says that later text escapes its quotes.
  absl::StatusOr<std::unique_ptr<TextParser>> (*make_parser)(std::string_view head,
                                                             const ReadOptions& options,
                                                             bool backslashes) = nullptr;
  // `style` outlives the writer. If `continues`, it is the style of the options' source.
  absl::StatusOr<std::unique_ptr<LineWriter>> (*make_writer)(const SinkOptions& options,
                                                             const TextStyle& style,
                                                             bool continues) = nullptr;
};

std::span<const FileFormat* const> FileFormats();
const FileFormat& Describe(Format format);

// Returns whether a file starts with those letters and then a control character. The letters alone
// may be the name of a column.
bool StartsWithSignature(std::string_view start, std::string_view signature);

}  // namespace ballast::io
