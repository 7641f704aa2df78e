#include "server/tasks/undersample_task.h"

namespace ballast::server {

absl::StatusOr<std::unique_ptr<Task>> MakeUndersampleTask(v1::JobSpec, JobFiles) {
  return absl::UnimplementedError("this daemon cannot undersample");
}

}  // namespace ballast::server
