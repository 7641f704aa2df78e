#pragma once

#include <cstdlib>
#include <iostream>
#include <string_view>

#include "absl/status/status.h"

namespace ballast {

// The parser to fuzz, which is also the name of its folder of seeds.
inline std::string_view FuzzTarget() {
  static const char* const name = std::getenv("BALLAST_FUZZ_TARGET");
  return name == nullptr ? "" : name;
}

// Otherwise stops the program, so that the fuzzer keeps the input.
inline void Require(bool holds, std::string_view what, const absl::Status& status = {}) {
  if (holds) return;
  std::cerr << "not true: " << what << ' ' << status << '\n';
  std::abort();
}

// Returns whether the status is success, or a refusal that blames the input.
inline bool IsVerdict(const absl::Status& status) {
  return status.ok() || absl::IsInvalidArgument(status) || absl::IsOutOfRange(status);
}

}  // namespace ballast
