#pragma once

#include <memory>

#include "grpcpp/support/server_interceptor.h"

namespace ballast::server {

// A reflection stream needs no token, and holds a thread for as long as it is open. This
// interceptor cancels those beyond the first few, so that unauthenticated clients can block nothing
// but reflection itself.
std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> MakeReflectionLimit();

}  // namespace ballast::server
