#include "base/exceptions.h"

#include <new>

#include "base/cancellation.h"

namespace ballast {

absl::Status ExceptionToStatus(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const OperationCancelled& stop) {
    return absl::CancelledError(stop.what());
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of host memory");
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  } catch (...) {
    return absl::InternalError("unknown exception");
  }
}

}  // namespace ballast
