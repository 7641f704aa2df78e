#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "core/io/files/input.h"

struct roaring64_bitmap_s;

namespace ballast::io::delta {

// What the log says about the deletion vector of a data file.
struct DeletionVectorDescriptor {
  // The log tells two versions of one data file apart by this.
  std::string UniqueId() const;
  // The path of the file that holds the vector, as in log_paths.h. Nothing if the log holds it.
  absl::StatusOr<std::optional<std::string>> Path() const;

  std::string storage_type;  // "i" for inline, "u" for a file named by a UUID, "p" for a path.
  std::string location;      // The bytes or the UUID in Z85, or the path as a URI.
  std::optional<int64_t> offset;
  int64_t bytes = 0;
  int64_t cardinality = 0;
};

// The rows that are deleted from one data file. A row's position counts all the rows of the file,
// and its live number only those that are not deleted. Both start at 0. Thread-safe.
class DeletionVector {
 public:
  // Deletes nothing.
  DeletionVector() = default;
  // `file` is the one at the descriptor's Path, or null if it has none. Returns InvalidArgument if
  // the vector is damaged, or does not fit a data file of that many `rows`.
  static absl::StatusOr<DeletionVector> Read(const DeletionVectorDescriptor& descriptor,
                                             const Input* file, int64_t rows);

  // The number of live rows before a position.
  int64_t LiveBefore(int64_t position) const;
  // The position of the row with that live number, which must exist.
  int64_t PositionOf(int64_t live_row) const;
  // Returns a boolean array that says which of the `count` rows from position `first` are live.
  absl::StatusOr<std::shared_ptr<arrow::Array>> LiveMask(int64_t first, int64_t count) const;

 private:
  std::shared_ptr<const roaring64_bitmap_s> positions_;  // Null if there are none.
  int64_t count_ = 0;
};

}  // namespace ballast::io::delta
