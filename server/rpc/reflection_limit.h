#pragma once

#include <memory>

#include "grpcpp/support/server_interceptor.h"

namespace ballast::server {

// A reflection stream needs no token, and holds a thread for as long as it is open. This cancels
// those beyond the first few, so that strangers can shut out nothing but reflection itself.
std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> MakeReflectionLimit();

}  // namespace ballast::server
