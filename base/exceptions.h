#pragma once

#include <exception>

#include "absl/status/status.h"

namespace ballast {

// ResourceExhausted for a failed allocation, Internal for anything else.
absl::Status ExceptionToStatus(const std::exception_ptr& exception);

}  // namespace ballast
