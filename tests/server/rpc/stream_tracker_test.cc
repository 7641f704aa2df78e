#include "server/rpc/stream_tracker.h"

#include "absl/time/clock.h"

#include "tests/support/status.h"

namespace ballast::server {
namespace {

TEST(StreamTrackerTest, StopsTheWorkOfACallThatWasCancelled) {
  StreamTracker streams(1, absl::Hours(1));
  bool is_cancelled = false;
  const StreamTracker::Call call = {.cancel = [] { ADD_FAILURE() << "it was not idle"; },
                                    .is_cancelled = [&] { return is_cancelled; }};
  EXPECT_OK(streams.Run("ann", /*moves_data=*/true, call, [&](StreamTracker::Stream& stream) {
    streams.Tick(absl::Now());
    EXPECT_FALSE(stream.stop_token().stop_requested());
    is_cancelled = true;
    streams.Tick(absl::Now());
    EXPECT_TRUE(stream.stop_token().stop_requested());
    return absl::OkStatus();
  }));
}

}  // namespace
}  // namespace ballast::server
