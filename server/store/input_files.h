#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/io/part.h"
#include "core/io/source.h"
#include "server/store/allow_list.h"
#include "server/store/sources.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// The bytes of a table or a model, wherever they lie. Stored files last as long as this object, or
// a table opened from it, and are verified each time that they are opened.
class InputFiles {
 public:
  static InputFiles Stored(const std::vector<NamedFile>& files);
  static InputFiles Inline(std::string bytes, std::string name);
  // A caller's file, folder or objects. They are checked against `allowed` now, and again each
  // time that they are opened. An object store is asked only then.
  // `name`, unless empty, stands for a single local file.
  static absl::StatusOr<InputFiles> AtUri(std::string_view uri, std::string name,
                                          const AllowList& allowed);

  // Of the first file.
  const std::string& name() const { return parts_.front().name; }
  // A guess, for objects.
  int64_t bytes() const { return bytes_; }

  // InvalidArgument if `output` is one of these files, under any name, or an object that they
  // would take in. `output` is a path, or as ObjectUri::ToString gives it.
  absl::Status CheckSpared(const std::string& output) const;

  // The same bytes where nothing can change them: a caller's files are copied into `folder`, and
  // `sources` holds the copies.
  absl::StatusOr<InputFiles> Pin(StateFolder& folder, Sources& sources,
                                 const Progress& progress) const;

  absl::StatusOr<std::shared_ptr<const io::Source>> OpenTable(const io::ReadOptions& options,
                                                              ThreadPool& pool,
                                                              const Progress& progress) const;
  // The files' bytes, joined. ResourceExhausted if they are more than `limit`.
  absl::StatusOr<std::string> ReadAll(int64_t limit) const;

 private:
  InputFiles() = default;

  absl::Status ListFiles();
  // With a caller's files listed afresh.
  absl::StatusOr<InputFiles> Current() const;

  std::vector<io::Part> parts_;
  int64_t bytes_ = 0;
  std::vector<std::shared_ptr<const StoredFile>> stored_;
  // Only for a caller's files.
  std::shared_ptr<const AllowList> allowed_;
  std::string uri_;
  std::string given_name_;
  std::optional<io::ObjectUri> objects_;
};

}  // namespace ballast::server
