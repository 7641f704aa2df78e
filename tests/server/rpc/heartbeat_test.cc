#include "server/rpc/heartbeat.h"

#include <vector>

#include "absl/synchronization/notification.h"

#include "tests/support/status.h"

namespace ballast::server {
namespace {

TEST(HeartbeatTest, FillsASilenceWithAnEmptyChunk) {
  std::vector<v1::ReadResponse> sent;
  absl::Notification has_beaten;
  {
    Heartbeat heartbeat([&](const v1::ReadResponse& response) {
      sent.push_back(response);
      if (sent.size() == 1) has_beaten.Notify();
      return absl::OkStatus();
    });
    has_beaten.WaitForNotification();
    v1::ReadResponse last;
    last.mutable_trailer();
    EXPECT_OK(heartbeat.Pass(last));
  }
  EXPECT_TRUE(sent.front().has_chunk());
  EXPECT_EQ(sent.front().chunk(), "");
  EXPECT_TRUE(sent.back().has_trailer());
}

}  // namespace
}  // namespace ballast::server
