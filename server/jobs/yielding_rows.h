#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"

#include "server/jobs/task.h"

namespace ballast::server {

// The same rows for one reader, who cannot keep their memory from others by pausing. If the stream
// that they are written to stalls while `is_wanted` says that a job needs the memory, they are let
// go. Once the stream moves again, `remake` gives them anew, and the writing goes on from the same
// byte, so the reader notices only a delay.
ResultRows YieldingRows(std::shared_ptr<const ResultRows> rows,
                        std::function<absl::StatusOr<std::shared_ptr<const ResultRows>>()> remake,
                        std::function<bool()> is_wanted);

}  // namespace ballast::server
