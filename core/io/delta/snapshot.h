// Replays the log of a Delta table, as "Action Reconciliation" in Delta's PROTOCOL.md describes.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/delta/deletion_vector.h"
#include "core/io/delta/table_schema.h"
#include "core/io/files/part.h"

namespace ballast::io::delta {

// A data file that has rows of the table.
struct LiveFile {
  std::string path;  // As in log_paths.h.
  int64_t bytes = 0;
  int64_t modified = 0;
  // The values of the partition columns, by their physical names. Null ones are left out.
  std::vector<std::pair<std::string, std::string>> partition_values;
  std::optional<DeletionVectorDescriptor> deletion_vector;
};

// One version of a table.
struct Snapshot {
  std::vector<Column> columns;
  // Oldest first and then by path, so the order does not depend on where the log has checkpoints.
  std::vector<LiveFile> files;
  // The files of the log that were read. Given only these, ReadSnapshot returns the same snapshot.
  std::vector<Part> log;
};

// Returns whether these are the parts of a Delta table, which is so if any of them lies in its log.
bool HasLog(std::span<const Part> parts);

// What messages call the table of these parts, for which HasLog must hold.
std::string TableName(std::span<const Part> parts);

// Reads the newest version in the log among the parts. Returns InvalidArgument if the log is
// damaged, or if the table needs a feature that is not handled, which the error names.
absl::StatusOr<Snapshot> ReadSnapshot(std::span<const Part> parts);

}  // namespace ballast::io::delta
