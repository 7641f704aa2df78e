#include "server/serve.h"

#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"

#include "tests/server/fake_device.h"
#include "tests/server/rpc/fixture.h"

namespace ballast::server {
namespace {

kernels::Inventory BrokenGpu() {
  kernels::Inventory inventory = FakeInventory(1);
  static_cast<FakeDevice&>(*inventory.devices[1]).failure = absl::DataLossError("illegal address");
  return inventory;
}

// Never returns, if the daemon exits as it should.
void ServeOneGpuJob(const ScratchFolder& scratch) {
  const std::string address = "unix:" + (scratch.path() / "socket").string();
  std::thread([address] {
    v1::SubmitJobRequest request;
    *request.mutable_spec() = Spec("device: 'cuda' oversample {}");
    request.mutable_spec()->mutable_input()->set_inline_data(Table(20, 10));
    grpc::ClientContext context;
    context.set_wait_for_ready(true);
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(1));
    v1::Job job;
    const auto channel = grpc::CreateChannel(address, grpc::InsecureChannelCredentials());
    if (!v1::Ballast::NewStub(channel)->SubmitJob(&context, request, &job).ok()) std::abort();
  }).detach();
  Serve({.listen = address, .http = "", .threads = 1}, BrokenGpu);
}

TEST(ServeDeathTest, AFailedGpuFailsItsJobAndEndsTheProcess) {
  const ScratchFolder scratch;
  EXPECT_EXIT(ServeOneGpuJob(scratch), testing::ExitedWithCode(kExitFailure),
              "job failed.*illegal address.*a GPU has failed");
}

TEST(DaemonTest, StartsWithRequireGpuOnlyIfItHasOne) {
  const ScratchFolder scratch;
  const Daemon::Options options = {
      .listen = "unix:" + (scratch.path() / "socket").string(), .http = "", .require_gpu = true};
  kernels::Inventory without = FakeInventory(0);
  without.absent = {{.reason = "no driver"}};
  EXPECT_THAT(Daemon::Start(options, std::move(without)).status(),
              IsError(absl::StatusCode::kFailedPrecondition, "no GPU was found; no driver"));
  EXPECT_OK(Daemon::Start(options, FakeInventory(1)).status());
}

}  // namespace
}  // namespace ballast::server
