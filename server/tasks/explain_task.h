#pragma once

#include <memory>

#include "absl/status/statusor.h"

#include "ballast/v1/job.pb.h"
#include "server/jobs/task.h"
#include "server/tasks/job_files.h"

namespace ballast::server {

absl::StatusOr<std::unique_ptr<Task>> MakeExplainTask(v1::JobSpec spec, JobFiles files,
                                                      const TaskContext& storage);

}  // namespace ballast::server
