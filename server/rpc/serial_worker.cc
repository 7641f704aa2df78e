#include "server/rpc/serial_worker.h"

#include <exception>
#include <memory>
#include <utility>

#include "base/exceptions.h"
#include "base/status_macros.h"

namespace ballast::server {

absl::Status SerialWorker::Start(std::function<absl::Status()> step) {
  RETURN_IF_ERROR(Wait());
  if (!thread_) thread_.emplace(1);
  const auto task = std::make_shared<std::packaged_task<absl::Status()>>(std::move(step));
  running_ = task->get_future();
  thread_->Schedule([task] { (*task)(); });
  return absl::OkStatus();
}

absl::Status SerialWorker::Wait() {
  try {
    if (running_.valid()) status_ = running_.get();
  } catch (...) {
    status_ = ExceptionToStatus(std::current_exception());
  }
  return status_;
}

}  // namespace ballast::server
