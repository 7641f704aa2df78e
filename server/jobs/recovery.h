#pragma once

#include <string_view>

#include "absl/status/status.h"

#include "server/store/journal.h"

namespace ballast::server {

// The first crash may be another job's doing. The rest happen while the job runs alone.
inline constexpr int kMaxCrashes = 3;

// Readies the record of a job that the last daemon left unfinished to be queued again, or returns
// the error that it must end with instead. `crash` is that daemon's crash note, if it left one.
absl::Status Revive(JobRecord& record, std::string_view crash);

}  // namespace ballast::server
