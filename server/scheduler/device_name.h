#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

#include "kernels/device.h"

namespace ballast::server {

// Returns "cpu", "cuda" or "opencl".
std::string_view BackendName(kernels::Backend backend);

// The devices that a job is willing to run on.
struct DeviceName {
  // Reads "auto" (or ""), "cpu", "cuda", "cuda:N", "opencl" or "opencl:N".
  static absl::StatusOr<DeviceName> Parse(std::string_view text);
  static DeviceName Of(const kernels::DeviceInfo& device) { return {device.backend, device.id}; }

  bool is_auto() const { return !backend.has_value(); }
  bool Matches(const kernels::DeviceInfo& device) const {
    return backend == device.backend && (id.empty() || id == device.id);
  }

  std::optional<kernels::Backend> backend;  // None leaves the choice to the scheduler.
  std::string id;                           // Empty for any device of the back end.
};

}  // namespace ballast::server
