#include "core/io/part.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/filesystem/localfs.h"

namespace ballast::io {
namespace {

namespace fs = std::filesystem;

// As Spark has it: a partition's key may start with an underscore.
bool IsHidden(const std::string& name) {
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos);
}

absl::Status ListingError(const fs::path& path, const std::error_code& error) {
  const bool absent =
      error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
  return {absent ? absl::StatusCode::kNotFound : absl::StatusCode::kFailedPrecondition,
          absl::StrCat("cannot read ", path.string(), ": ", error.message())};
}

}  // namespace

Part Part::File(const fs::path& path, std::string name) {
  static const auto kLocal = std::make_shared<arrow::fs::LocalFileSystem>();
  std::error_code error;
  return {.name = name.empty() ? path.string() : std::move(name),
          .file_system = kLocal,
          .path = fs::absolute(path, error).string()};
}

Part Part::Bytes(std::string bytes, std::string name) {
  return {.name = name.empty() ? "the input" : std::move(name),
          .bytes = arrow::Buffer::FromString(std::move(bytes))};
}

absl::StatusOr<std::vector<Part>> ListParts(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) return ListingError(path, error);
  if (!fs::is_directory(status)) return std::vector{Part::File(path)};

  std::vector<Part> parts;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code broken_link;  // Reported when the part is opened.
    if (IsHidden(entry->path().filename().string())) {
      entry.disable_recursion_pending();
    } else if (entry->is_symlink(broken_link) || !entry->is_directory(broken_link)) {
      parts.push_back(Part::File(entry->path()));
      parts.back().folder = entry->path().lexically_relative(path).parent_path().string();
    }
  }
  if (error) return ListingError(path, error);
  if (parts.empty()) {
    return absl::NotFoundError(absl::StrCat("the folder ", path.string(), " holds no data files"));
  }
  std::ranges::sort(parts, {}, &Part::name);
  return parts;
}

}  // namespace ballast::io
