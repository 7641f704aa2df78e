#pragma once

#include <memory>

#include "absl/status/statusor.h"

#include "ballast/v1/job.pb.h"
#include "server/jobs/task.h"
#include "server/tasks/job_files.h"

namespace ballast::server {

// Makes the task of an inspect job. Returns InvalidArgument if the spec has an output.
absl::StatusOr<std::unique_ptr<Task>> MakeInspectTask(v1::JobSpec spec, JobFiles files);

}  // namespace ballast::server
