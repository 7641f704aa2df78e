#pragma once

#include <memory>

#include "absl/status/statusor.h"

#include "ballast/v1/job.pb.h"
#include "server/jobs/task.h"
#include "server/tasks/job_files.h"

namespace ballast::server {

// The work that a spec asks for, once every check that needs no rows has passed.
absl::StatusOr<std::unique_ptr<Task>> MakeTask(v1::JobSpec spec, const Storage& storage);

}  // namespace ballast::server
