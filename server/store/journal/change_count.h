#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/status.h"

#include "base/file_descriptor.h"

namespace ballast::server {

// Returns the kernel's boot id, which differs each time that the machine starts.
const std::string& BootId();

// Counts the changes that a journal has had, in a file beside it. A journal that has lost its
// latest changes looks intact, and only this count shows that it is not. Not thread-safe.
class ChangeCount {
 public:
  static constexpr char kFileName[] = "CHANGES";

  // Reads the file in a state folder. A damaged one counts as absent.
  explicit ChangeCount(const std::filesystem::path& folder);

  bool is_known() const { return record_.has_value(); }
  // Returns an error if the journal with this id and count is a different journal, or an earlier
  // state of the recorded one. After a loss of power, changes that were not synced may be missing.
  absl::Status Check(int64_t journal, int64_t count) const;
  // Call it once the journal has that many changes, and before anyone is told of the last.
  void Record(int64_t journal, int64_t count, bool synced);

 private:
  struct Counts {
    int64_t journal = 0;
    int64_t count = 0;
    int64_t synced_count = 0;
    std::string boot_id;
  };

  static std::string Format(const Counts& counts);

  const std::filesystem::path path_;
  FileDescriptor file_;
  std::optional<Counts> record_;
};

}  // namespace ballast::server
