#include "server/store/catalog.h"

#include <algorithm>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "google/protobuf/util/time_util.h"

namespace ballast::server {
namespace {

constexpr int kDefaultPageSize = 100;
constexpr int kMaxPageSize = 1000;

}  // namespace

std::string NewId() {
  std::random_device random;
  return absl::StrFormat("%08x%08x", random(), random());
}

google::protobuf::Timestamp ToTimestamp(absl::Time time) {
  // A count of nanoseconds would overflow in 2262, which a long retention can reach.
  return google::protobuf::util::TimeUtil::TimevalToTimestamp(absl::ToTimeval(time));
}

absl::Time FromTimestamp(const google::protobuf::Timestamp& timestamp) {
  return absl::FromUnixSeconds(timestamp.seconds()) + absl::Nanoseconds(timestamp.nanos());
}

absl::Status NoSuch(std::string_view kind, std::string_view id) {
  return absl::NotFoundError(
      absl::StrCat("there is no ", kind, " '", id,
                   "': it may have expired or been deleted, or the daemon may have restarted "
                   "with no --state-dir"));
}

absl::StatusOr<int> PageSize(int requested) {
  if (requested < 0) return absl::InvalidArgumentError("page_size may not be negative");
  return requested == 0 ? kDefaultPageSize : std::min(requested, kMaxPageSize);
}

}  // namespace ballast::server
