#pragma once

#include <memory>

#include "absl/status/statusor.h"

#include "ballast/v1/job.pb.h"
#include "server/jobs/task.h"
#include "server/tasks/job_files.h"

namespace ballast::server {

// Makes the task that a spec asks for, after every check that needs no rows.
absl::StatusOr<std::unique_ptr<Task>> MakeTask(v1::JobSpec spec, const TaskContext& storage);

}  // namespace ballast::server
