#include "server/scheduler/device_name.h"

#include <cstdint>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace ballast::server {

using kernels::Backend;

std::string_view BackendName(Backend backend) {
  switch (backend) {
    case Backend::kCpu:
      return "cpu";
    case Backend::kCuda:
      return "cuda";
    case Backend::kOpenCl:
      return "opencl";
  }
  return "unknown";
}

absl::StatusOr<DeviceName> DeviceName::Parse(std::string_view text) {
  if (text.empty() || text == "auto") return DeviceName();
  if (text == BackendName(Backend::kCpu)) return DeviceName{.backend = Backend::kCpu};
  for (const Backend backend : {Backend::kCuda, Backend::kOpenCl}) {
    std::string_view rest = text;
    if (!absl::ConsumePrefix(&rest, BackendName(backend))) continue;
    if (rest.empty()) return DeviceName{.backend = backend};
    uint32_t number = 0;
    if (absl::ConsumePrefix(&rest, ":") && absl::SimpleAtoi(rest, &number)) {
      return DeviceName{.backend = backend, .id = absl::StrCat(BackendName(backend), ":", number)};
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "'", text, "' is not a device: use auto, cpu, cuda, cuda:N, opencl or opencl:N"));
}

}  // namespace ballast::server
