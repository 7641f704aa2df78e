#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/filesystem/type_fwd.h"
#include "arrow/type_fwd.h"

namespace ballast::io {

// One file of a table, or its bytes.
struct Part {
  // A local file. For a spooled upload, `name` is what the caller called it; it defaults to `path`.
  static Part File(const std::filesystem::path& path, std::string name = "");
  static Part Bytes(std::string bytes, std::string name);

  // Stands for the part in messages. Its extension is a hint at the format.
  std::string name;
  // Where the part lies below its table's folder. Names of the form key=value become columns.
  std::string folder;
  std::shared_ptr<arrow::fs::FileSystem> file_system;
  std::string path;
  std::shared_ptr<arrow::Buffer> bytes;  // Set instead of the two above.
  // This says whether `path` is a local one that was checked with its links resolved. It is then
  // not read if it has come to lead elsewhere.
  bool is_resolved = false;
  bool is_object = false;  // This says whether `file_system` is an object store.
};

// The parts at a local path: the file itself, or the files below a folder in the order of their
// names, less those that start with '.' or '_'. NotFound if there are none.
absl::StatusOr<std::vector<Part>> ListParts(const std::filesystem::path& path);

}  // namespace ballast::io
