#include "server/store/journal/change_count.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/checksum.h"

namespace ballast::server {

const std::string& BootId() {
  static const auto* const id = [] {
    auto* text = new std::string;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> *text;
    return text;
  }();
  return *id;
}

ChangeCount::ChangeCount(const std::filesystem::path& folder) : path_(folder / kFileName) {
  std::string line;
  std::getline(std::ifstream(path_), line);
  Counts counts;
  uint32_t crc = 0;
  std::istringstream(line) >> crc >> counts.journal >> counts.count >> counts.synced_count >>
      counts.boot_id;
  if (Format(counts) == line + '\n') record_ = counts;
}

absl::Status ChangeCount::Check(int64_t journal, int64_t count) const {
  if (!record_) return absl::OkStatus();
  if (journal != record_->journal) {
    return absl::InternalError("it is not the journal that this folder last had");
  }
  const bool same_boot = !BootId().empty() && record_->boot_id == BootId();
  const int64_t least = same_boot ? record_->count : record_->synced_count;
  if (count >= least) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("it has only ", count, " of its ", least,
                   " changes, so its write-ahead log is lost or cut, or it is an old copy"));
}

void ChangeCount::Record(int64_t journal, int64_t count, bool synced) {
  const int64_t synced_before = record_ ? std::min(record_->synced_count, count) : 0;
  const std::string line =
      Format(record_.emplace(Counts{journal, count, synced ? count : synced_before, BootId()}));
  if (!file_.valid()) {
    file_ = FileDescriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  }
  // The line is written in place, which takes no new room. No count is safer than a stale one.
  if (pwrite(file_.get(), line.data(), line.size(), 0) != std::ssize(line) ||
      (synced && fdatasync(file_.get()) != 0)) {
    file_.Close();
    unlink(path_.c_str());
  }
}

std::string ChangeCount::Format(const Counts& counts) {
  const std::string fields = absl::StrFormat("%20d %20d %20d %s", counts.journal, counts.count,
                                             counts.synced_count, counts.boot_id);
  return absl::StrFormat("%10d %s\n", ExtendCrc32c(0, fields), fields);
}

}  // namespace ballast::server
