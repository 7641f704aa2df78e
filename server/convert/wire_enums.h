// Tables that pair an enum of the wire with one of core.

#pragma once

#include <algorithm>
#include <cstddef>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

#include "ballast/v1/data.pb.h"
#include "core/table/features/feature_encoder.h"

namespace ballast::server {

template <typename Wire, typename Core>
struct Pair {
  Wire wire;
  Core core;
};

inline constexpr Pair<v1::Scaling, table::Scaling> kScalings[] = {
    {v1::SCALING_NONE, table::Scaling::kNone},
    {v1::SCALING_STANDARD, table::Scaling::kStandard},
    {v1::SCALING_MINMAX, table::Scaling::kMinMax}};

template <typename Wire>
absl::Status UnknownValue(Wire wire) {
  return absl::InvalidArgumentError(absl::StrCat(
      "this daemon knows no ", google::protobuf::GetEnumDescriptor<Wire>()->full_name(),
      " numbered ", wire, ": it may be older than the client"));
}

// Sets `core`, which may be an optional, unless `wire` is unspecified.
template <typename Pairs, typename Wire, typename Core>
absl::Status Read(const Pairs& pairs, Wire wire, Core& core) {
  if (wire == Wire()) return absl::OkStatus();
  for (const auto& pair : pairs) {
    if (pair.wire != wire) continue;
    core = pair.core;
    return absl::OkStatus();
  }
  return UnknownValue(wire);
}

template <typename Wire, typename Core, size_t kCount>
Wire Write(const Pair<Wire, Core> (&pairs)[kCount], Core core) {
  const auto* pair = std::ranges::find(pairs, core, &Pair<Wire, Core>::core);
  return pair == std::end(pairs) ? Wire() : pair->wire;
}

}  // namespace ballast::server
