// The kinds of job that make or use a model.

#pragma once

#include <memory>

#include "absl/status/statusor.h"

#include "ballast/v1/job.pb.h"
#include "server/jobs/task.h"
#include "server/tasks/job_files.h"

namespace ballast::server {

absl::StatusOr<std::unique_ptr<Task>> MakeTrainTask(v1::JobSpec spec, JobFiles files);
absl::StatusOr<std::unique_ptr<Task>> MakePredictTask(v1::JobSpec spec, JobFiles files,
                                                      const TaskContext& storage);
absl::StatusOr<std::unique_ptr<Task>> MakeEvaluateTask(v1::JobSpec spec, JobFiles files,
                                                       const TaskContext& storage);
absl::StatusOr<std::unique_ptr<Task>> MakeScaleTask(v1::JobSpec spec, JobFiles files,
                                                    const TaskContext& storage);
absl::StatusOr<std::unique_ptr<Task>> MakeExportTask(v1::JobSpec spec, const TaskContext& storage);

}  // namespace ballast::server
