#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "arrow/type_fwd.h"

#include "base/pipeline.h"
#include "base/status_macros.h"
#include "base/thread_pool.h"
#include "core/io/columns/tally.h"
#include "core/io/files/input.h"
#include "core/io/format.h"
#include "core/io/source.h"

namespace ballast::io {

struct Record;
struct TextStyle;

// What opening a table found out.
struct TableInfo {
  Format format = Format::kCsv;
  // The format of the files, if they were converted to delimited text to be read.
  std::optional<Format> converted_from;
  std::shared_ptr<arrow::Schema> schema;
  // With the dictionaries that `schema` leaves out; null for text.
  std::shared_ptr<arrow::Schema> stored_schema;
  // For each stored column of Arrow data, the union of its dictionaries if that is small and keeps
  // their order where it counts, or else null. Empty for other formats.
  arrow::ArrayVector dictionaries;
  std::optional<int> label_column;
  // For a text format, the columns that its header or the options call text. Ascending.
  std::vector<int> declared_text;
  std::vector<std::string> warnings;
  // The rows of each part.
  std::vector<int64_t> part_rows;
  // The cells of all rows, with each element of a vector or a list counted as one.
  int64_t values = 0;
  // By column, for the few that have one.
  std::map<int, Tally> tallies;
  // The sum of Input::held_bytes.
  int64_t held_bytes = 0;
  // Set if each row is wholly a record of text.
  std::shared_ptr<const TextStyle> text;
  // The same, but also if folders add columns.
  std::shared_ptr<const TextStyle> stored_text;
};

// What to read of one part. Rows count from the start of the part, in `deliver`'s batches too.
struct PartScan {
  int part = 0;
  std::vector<int> columns;
  int64_t begin_row = 0;
  int64_t end_row = 0;
  // Takes a batch that overlaps those rows, or the reason why it could not be decoded.
  std::function<absl::StatusOr<Pipeline::Step>(absl::StatusOr<Batch>)> deliver;
  // A reader that passes the scan on to another keeps that one's here, so that it lives as long.
  mutable std::shared_ptr<PartScan> inner;
};

// The part of a Source that depends on the format. Immutable.
class Reader {
 public:
  virtual ~Reader() = default;

  const TableInfo& info() const { return info_; }
  const std::vector<Input>& inputs() const { return inputs_; }

  // Adds tasks to `pipeline` that call `scan.deliver`, in row order. `scan` outlives them. Stops at
  // the first error, its own or the pipeline's.
  virtual absl::Status Schedule(const PartScan& scan, Pipeline& pipeline) const = 0;

  // Every column of some records that a scan delivered. Only text has records.
  virtual absl::StatusOr<arrow::ArrayVector> DecodeRecords(
      std::span<const Record> /*records*/) const {
    return absl::InternalError("this format has no records");
  }

 protected:
  Reader(std::vector<Input> inputs, ThreadPool& pool) : inputs_(std::move(inputs)), pool_(pool) {}

  // Unpacks the inputs in turn, since each may have to wait for its memory.
  absl::Status UnpackInputs() {
    for (Input& input : inputs_) {
      if (input.compression() == Compression::kNone) continue;
      RETURN_IF_ERROR(input.NameInError(input.Unpack()));
    }
    return absl::OkStatus();
  }

  std::vector<Input> inputs_;
  ThreadPool& pool_;
  TableInfo info_;
};

}  // namespace ballast::io
