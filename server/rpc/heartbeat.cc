#include "server/rpc/heartbeat.h"

#include <utility>

#include "server/jobs/job.h"

namespace ballast::server {

Heartbeat::Heartbeat(Send send)
    : send_(std::move(send)),
      due_(Clock::now() + kHeartbeatInterval),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

absl::Status Heartbeat::Pass(const v1::ReadResponse& response) {
  const std::lock_guard lock(mutex_);
  if (response.has_trailer()) thread_.request_stop();
  absl::Status status = send_(response);
  due_ = Clock::now() + kHeartbeatInterval;
  return status;
}

void Heartbeat::Run(const std::stop_token& stop) {
  v1::ReadResponse empty;
  empty.set_chunk("");
  std::unique_lock lock(mutex_);
  while (true) {
    const Clock::time_point due = due_;
    stopped_.wait_until(lock, stop, due, [] { return false; });
    if (stop.stop_requested()) return;
    if (Clock::now() < due_) continue;
    if (!send_(empty).ok()) return;
    due_ = Clock::now() + kHeartbeatInterval;
  }
}

}  // namespace ballast::server
