#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "nlohmann/json_fwd.hpp"

#include "core/io/files/part.h"

namespace ballast::io::delta {

// Takes an object such as {"add": {...}}. It may throw nlohmann's exceptions, as it does if a field
// is absent or has another type, and those are reported as damage.
using ActionConsumer = std::function<absl::Status(const nlohmann::json&)>;

// Calls `consume` with each action of a commit, a checkpoint or a sidecar, in order. The file is
// JSON Lines or Parquet, as its name says. Of Parquet, only the fields that a snapshot needs are
// read. Errors name the file.
absl::Status ReadActions(const Part& file, const ActionConsumer& consume);

// Throws nlohmann's type_error unless the value is an integer that fits. The library's own
// conversion takes any number, and is undefined for one that is too large.
int64_t IntegerOf(const nlohmann::json& value);

}  // namespace ballast::io::delta
