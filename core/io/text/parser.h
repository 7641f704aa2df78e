#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "arrow/type_fwd.h"

#include "core/io/reader.h"
#include "core/io/text/records.h"
#include "core/io/text/style.h"

namespace ballast::io {

// Where a run of records starts.
struct Place {
  // "line 7" and "data.csv: line 7", for a Record::line of the run.
  std::string Line(int32_t line) const { return absl::StrCat("line ", first_line + line); }
  std::string PartAndLine(int32_t line) const { return absl::StrCat(part, ": ", Line(line)); }

  std::string_view part;
  int64_t first_line = 1;
};

// One text format, set up from the start of a source's first part. The reader surveys all records,
// settles the table once, and then decodes at will. Const methods are thread-safe.
class TextParser {
 public:
  // What surveying some records leaves to be done in order. Reports their first error, by line.
  using Merge = std::function<absl::Status(const Place&)>;

  virtual ~TextParser() = default;

  virtual const Syntax& syntax() const = 0;
  // About how much text makes a batch.
  virtual int64_t batch_bytes() const = 0;
  // The most rows in a batch, where few bytes can stand for many cells. Needs Resolve.
  virtual int64_t batch_rows() const { return std::numeric_limits<int32_t>::max(); }
  // The bytes before the rows of a part that starts with `head`.
  virtual absl::StatusOr<size_t> PreambleBytes(std::string_view head) const = 0;
  // False for blank lines, comments and the like.
  virtual bool IsRow(std::string_view record) const = 0;

  // Runs concurrently with other surveys and with their merges.
  virtual Merge Survey(std::span<const Record> rows) = 0;
  // Given the row counts, fills in the rest of `info`, and the part of `style` that is the
  // format's.
  virtual absl::Status Resolve(TableInfo& info, TextStyle& style) = 0;

  // Fails only if these are not the rows that were surveyed.
  virtual absl::StatusOr<arrow::ArrayVector> Decode(std::span<const Record> rows,
                                                    const std::vector<int>& columns) const = 0;
};

}  // namespace ballast::io
