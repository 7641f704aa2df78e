#include "core/io/files/part.h"

#include <system_error>
#include <utility>

#include "arrow/buffer.h"
#include "arrow/filesystem/localfs.h"

#include "base/data_files.h"
#include "base/status_macros.h"

namespace ballast::io {

namespace fs = std::filesystem;

Part Part::File(const fs::path& path, std::string name) {
  static const auto local = std::make_shared<arrow::fs::LocalFileSystem>();
  std::error_code error;
  return {.name = name.empty() ? path.string() : std::move(name),
          .file_system = local,
          .path = fs::absolute(path, error).string()};
}

Part Part::Bytes(std::string bytes, std::string name) {
  return {.name = name.empty() ? "the input" : std::move(name),
          .bytes = arrow::Buffer::FromString(std::move(bytes))};
}

absl::StatusOr<std::vector<Part>> ListParts(const fs::path& path) {
  ASSIGN_OR_RETURN(const std::vector<DataFile> files, ListDataFiles(path));
  std::vector<Part> parts;
  for (const DataFile& file : files) {
    parts.push_back(Part::File(file.path));
    parts.back().folder = file.folder;
  }
  return parts;
}

}  // namespace ballast::io
