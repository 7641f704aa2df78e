#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ballast::io {

enum class Store { kS3, kGcs, kAzure };

// A place in an object store. It says nothing of how to reach the store.
struct ObjectUri {
  // Returns whether the text starts with s3://, s3a://, gs://, abfs:// or abfss://.
  static bool HasScheme(std::string_view text);
  // Keys are taken as they are written, with no percent-decoding, but `.`, `..` and doubled slashes
  // are resolved. InvalidArgument for a user, a port or a query; the error does not repeat them.
  static absl::StatusOr<ObjectUri> Parse(std::string_view text);

  // One spelling for each place.
  std::string ToString() const;
  // Returns whether `other` is this place, or lies below it.
  bool Contains(const ObjectUri& other) const;
  bool is_glob() const { return path.find_first_of("*?[") != std::string::npos; }

  Store store = Store::kS3;
  // "bucket/key", with no slash at the end. Empty for the whole store.
  std::string path;
  // As in abfs://container@account.dfs.core.windows.net. It can only confirm the operator's.
  std::string account;
  // This says whether it was written with a slash at the end.
  bool is_prefix = false;
};

}  // namespace ballast::io
