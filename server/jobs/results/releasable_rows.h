#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"

#include "server/jobs/task.h"

namespace ballast::server {

// Wraps rows for one reader, so that a paused download cannot keep memory from jobs. If the output
// stream stalls while `is_wanted` says that a job needs the memory, the rows are released. Once the
// stream moves again, `remake` makes them again and the writing resumes at the same byte, so the
// reader notices only a delay.
ResultRows ReleasableRows(std::shared_ptr<const ResultRows> rows,
                          std::function<absl::StatusOr<std::shared_ptr<const ResultRows>>()> remake,
                          std::function<bool()> is_wanted);

}  // namespace ballast::server
