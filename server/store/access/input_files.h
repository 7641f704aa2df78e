#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/io/files/part.h"
#include "core/io/source.h"
#include "server/store/access/allow_list.h"
#include "server/store/access/job_inputs.h"
#include "server/store/state_folder.h"

namespace ballast::server {

// The files of a table or a model, whether they are stored, inline or named by a URI. Stored files
// exist for as long as this object, or a table opened from it, and are verified each time that they
// are opened.
class InputFiles {
 public:
  static InputFiles Stored(const std::vector<NamedFile>& files);
  static InputFiles Inline(std::string bytes, std::string name);
  // Refers to a caller's file, folder or objects. They are checked against `allowed` now, and again
  // each time that they are opened. An object store is contacted only then, and only then is the
  // log of a Delta table read. If `name` is not empty, messages use it for a single local file.
  static absl::StatusOr<InputFiles> AtUri(std::string_view uri, std::string name,
                                          const AllowList& allowed);

  // Returns the name of the first file, or that of a Delta table.
  std::string name() const;
  // Returns the total size, which is a guess for objects.
  int64_t bytes() const { return bytes_; }

  // Returns InvalidArgument if `output` is one of these files under any name, or would become a
  // part of them. `output` is a path, or a URI as ObjectUri::ToString gives it.
  absl::Status CheckNotReplacedBy(const std::string& output) const;

  // Returns the same bytes where nothing can change them. A caller's files are copied into
  // `folder`, and `inputs` holds the copies. Of a Delta table, that is what its current version
  // needs.
  absl::StatusOr<InputFiles> StoreCopy(StateFolder& folder, JobInputs& inputs,
                                       const Progress& progress) const;

  absl::StatusOr<std::shared_ptr<const io::Source>> OpenTable(const io::ReadOptions& options,
                                                              ThreadPool& pool,
                                                              const Progress& progress) const;
  // Returns the bytes of all the files, joined, or ResourceExhausted if they are more than `limit`.
  absl::StatusOr<std::string> ReadAll(int64_t limit) const;
  // Returns the first bytes of the first file, decompressed.
  absl::StatusOr<std::string> ReadStart(int64_t bytes) const;

 private:
  // Finding the client of a bucket takes a request.
  using StoresByBucket = std::map<std::string, std::shared_ptr<arrow::fs::FileSystem>>;

  InputFiles() = default;

  absl::Status ListFiles();
  absl::Status ListObjects();
  // These take a path that the log of the Delta table names, and check it as if the caller had.
  absl::StatusOr<io::Part> LocateFile(const std::string& path) const;
  absl::StatusOr<io::Part> LocateObject(const std::string& path, StoresByBucket& stores) const;
  // Returns a copy in which a caller's files are listed again.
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
