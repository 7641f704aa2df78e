#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/sink.h"
#include "core/io/text/style.h"

namespace ballast::io {

// Spells rows in one text format, as UTF-8. Thread-safe.
class LineWriter {
 public:
  // Appends `record`, with the extra cells of that row of a batch in their place.
  using Extender = std::function<void(std::string_view record, int64_t row, std::string& out)>;

  virtual ~LineWriter() = default;

  // All that comes before the first row.
  virtual std::string Header() const = 0;
  // About the cells in a line.
  virtual int64_t width() const = 0;
  // Appends a line for each row.
  virtual absl::Status AppendRows(const arrow::RecordBatch& rows, std::string& out) const = 0;
  // For the columns that the output has after those of its source.
  virtual absl::StatusOr<Extender> MakeExtender(const arrow::RecordBatch& extra) const = 0;
};

// Both take completed options. `style` must outlive the writer, and has a CellStyle for every
// column. If `continues`, it is the source's own. InvalidArgument if the format cannot hold a
// column.
absl::StatusOr<std::unique_ptr<LineWriter>> MakeDelimitedWriter(const SinkOptions& options,
                                                                const TextStyle& style,
                                                                bool continues);
absl::StatusOr<std::unique_ptr<LineWriter>> MakeLibsvmWriter(const SinkOptions& options,
                                                             const TextStyle& style);

}  // namespace ballast::io
