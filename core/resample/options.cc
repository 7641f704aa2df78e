#include "core/resample/options.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/methods/sampler.h"

namespace ballast::resample {
namespace {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

template <typename T>
absl::Status CheckRange(std::string_view name, T value, T least, T most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return Invalid(name, " must be from ", least, " to ", most, ", not ", value);
}

absl::Status CheckSizes(const Options& options) {
  if (options.ratio && !options.counts.empty()) return Invalid("give a ratio or counts, not both");
  if (options.ratio && !(std::isfinite(*options.ratio) && *options.ratio > 0)) {
    return Invalid("the ratio must be a finite number above 0, not ", *options.ratio);
  }
  for (const TargetSize& count : options.counts) {
    RETURN_IF_ERROR(CheckRange<int64_t>(absl::StrCat("the count of class ", Quoted(count.label)),
                                        count.rows, 0, kMaxClassRows));
  }
  return absl::OkStatus();
}

absl::Status CheckValue(const Parameter& parameter, double value) {
  const std::string field = absl::StrCat("`", parameter.name, "`");
  if (parameter.most < std::numeric_limits<double>::max()) {
    return CheckRange(field, value, parameter.least, parameter.most);
  }
  if (std::isfinite(value) && value >= parameter.least) return absl::OkStatus();
  return Invalid(field, " must be a finite number of at least ", parameter.least, ", not ", value);
}

// A parameter that the method would ignore must be left at its default.
absl::Status CheckParameter(const std::string& name, double value, const std::string& method) {
  const Parameter* parameter = nullptr;
  std::vector<std::string_view> owners;
  for (const Sampler& sampler : Samplers()) {
    const auto found = std::ranges::find(sampler.parameters, name, &Parameter::name);
    if (found == sampler.parameters.end()) continue;
    parameter = &*found;
    owners.push_back(sampler.name);
  }
  if (parameter == nullptr) return Invalid("no method has a parameter ", Quoted(name));
  RETURN_IF_ERROR(CheckValue(*parameter, value));
  if (value == parameter->default_value || std::ranges::count(owners, method) > 0) {
    return absl::OkStatus();
  }
  return Invalid("`", name, "` is for the ", absl::StrJoin(owners, " or "), " method, not for ",
                 method);
}

}  // namespace

std::optional<double> Parameter::In(const Options& options) const {
  const auto found = options.parameters.find(name);
  return found == options.parameters.end() ? default_value : found->second;
}

std::vector<std::string> MethodNames() {
  std::vector<std::string> names;
  for (const Sampler& sampler : Samplers()) names.emplace_back(sampler.name);
  return names;
}

std::vector<Parameter> AllParameters() {
  std::vector<Parameter> all;
  for (const Sampler& sampler : Samplers()) {
    for (const Parameter& parameter : sampler.parameters) {
      const std::string_view name = parameter.name;
      if (std::ranges::count(all, name, &Parameter::name) == 0) all.push_back(parameter);
    }
  }
  return all;
}

bool TakesK(std::string_view method) {
  const Sampler* sampler = FindSampler(method);
  return sampler != nullptr && !sampler->copies_rows;
}

absl::Status Validate(const Options& options) {
  if (FindSampler(options.method) == nullptr) {
    return Invalid("there is no method ", Quoted(options.method), "; choose from ",
                   absl::StrJoin(MethodNames(), ", "));
  }
  RETURN_IF_ERROR(CheckSizes(options));
  RETURN_IF_ERROR(CheckRange("k", options.k, 1, kMaxNeighbors));
  if (!TakesK(options.method) && options.k != Options().k) {
    return Invalid("`k` does not apply to the ", options.method,
                   " method, which copies rows and needs no neighbours");
  }
  for (const auto& [name, value] : options.parameters) {
    RETURN_IF_ERROR(CheckParameter(name, value, options.method));
  }
  return absl::OkStatus();
}

}  // namespace ballast::resample
