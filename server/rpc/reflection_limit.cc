#include "server/rpc/reflection_limit.h"

#include <atomic>
#include <string_view>
#include <utility>

#include "grpcpp/server_context.h"

namespace ballast::server {
namespace {

namespace hooks = grpc::experimental;

constexpr int kMaxStreams = 16;

using Count = std::shared_ptr<std::atomic<int>>;

// Lasts as long as one stream.
class CountedStream final : public hooks::Interceptor {
 public:
  CountedStream(Count open, grpc::ServerContextBase& context)
      : open_(std::move(open)), context_(context), is_surplus_(++*open_ > kMaxStreams) {}
  ~CountedStream() override { --*open_; }

  void Intercept(hooks::InterceptorBatchMethods* methods) override {
    constexpr auto kStart = hooks::InterceptionHookPoints::POST_RECV_INITIAL_METADATA;
    if (is_surplus_ && methods->QueryInterceptionHookPoint(kStart)) context_.TryCancel();
    methods->Proceed();
  }

 private:
  const Count open_;
  grpc::ServerContextBase& context_;
  const bool is_surplus_;
};

class Limit final : public hooks::ServerInterceptorFactoryInterface {
 public:
  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* call) override {
    if (!std::string_view(call->method()).starts_with("/grpc.reflection.")) return nullptr;
    return new CountedStream(open_, *call->server_context());
  }

 private:
  const Count open_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace

std::unique_ptr<hooks::ServerInterceptorFactoryInterface> MakeReflectionLimit() {
  return std::make_unique<Limit>();
}

}  // namespace ballast::server
