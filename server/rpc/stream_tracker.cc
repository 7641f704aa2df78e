#include "server/rpc/stream_tracker.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace ballast::server {

bool StreamTracker::Stream::Await(const std::function<bool()>& step) {
  waiting_since_ = absl::ToUnixMicros(absl::Now());
  const bool done = step();
  waiting_since_ = 0;
  return done;
}

absl::Status StreamTracker::Run(const std::string& caller, bool moves_data, Call call,
                                const std::function<absl::Status(Stream&)>& handler) {
  std::unique_lock lock(mutex_);
  if (std::ssize(streams_) >= most_ && std::ranges::count(streams_, caller, &Stream::caller_) > 0) {
    return absl::UnavailableError(absl::StrCat(
        "the daemon has ", streams_.size(), " streams open, and takes no more: try again later"));
  }
  const auto stream = streams_.emplace(streams_.end(), caller, moves_data, std::move(call));
  lock.unlock();
  const absl::Cleanup close = [&] {
    lock.lock();
    streams_.erase(stream);
  };
  return handler(*stream);
}

void StreamTracker::Tick(absl::Time now) {
  const std::lock_guard lock(mutex_);
  for (Stream& stream : streams_) {
    const int64_t since = stream.waiting_since_;
    if (since != 0 && now - absl::FromUnixMicros(since) > idle_timeout_) stream.call_.cancel();
    if (stream.moves_data_ && stream.call_.is_cancelled()) stream.stop_.request_stop();
  }
}

int StreamTracker::open() const {
  const std::lock_guard lock(mutex_);
  return streams_.size();
}

bool StreamTracker::any_moves_data() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(streams_, &Stream::moves_data_);
}

}  // namespace ballast::server
