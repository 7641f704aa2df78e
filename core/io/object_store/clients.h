#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/filesystem/type_fwd.h"

#include "core/io/object_store/object_uri.h"

namespace ballast::io {

// The process's clients of the object stores, each made on first use from the environment. There is
// one of these, and it outlives all that uses a store. Make it before any thread starts: unless the
// operator allows instance metadata, it sets the variable by which the AWS SDK is told to keep off.
class StoreClients {
 public:
  StoreClients();
  ~StoreClients();

  StoreClients(const StoreClients&) = delete;
  StoreClients& operator=(const StoreClients&) = delete;

  // FailedPrecondition if the environment lacks what the store needs, or if no StoreClients lives.
  // For S3 it asks the store for the bucket's region, and is Unavailable without an answer.
  // Thread-safe.
  static absl::StatusOr<std::shared_ptr<arrow::fs::FileSystem>> For(const ObjectUri& uri);

  // The files and folders where the stores' libraries look for credentials. They need not exist.
  static std::vector<std::filesystem::path> CredentialPaths();
};

}  // namespace ballast::io
