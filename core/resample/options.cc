#include "core/resample/options.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/status_macros.h"
#include "base/text.h"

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

absl::Status CheckNotNegative(std::string_view name, double value) {
  if (std::isfinite(value) && value >= 0) return absl::OkStatus();
  return Invalid(name, " must be a finite number that is not negative, not ", value);
}

absl::Status CheckSizes(const Options& options) {
  if (options.ratio && !options.counts.empty()) return Invalid("give a ratio or counts, not both");
  if (options.ratio && !(std::isfinite(*options.ratio) && *options.ratio > 0)) {
    return Invalid("the ratio must be a finite number above 0, not ", *options.ratio);
  }
  for (const ClassCount& count : options.counts) {
    RETURN_IF_ERROR(CheckRange<int64_t>(absl::StrCat("the count of class ", Quoted(count.label)),
                                        count.rows, 0, kMaxClassRows));
  }
  return absl::OkStatus();
}

// An option that a method would ignore must be left at its default.
absl::Status CheckOwners(const Options& options) {
  const auto check = [&](std::string_view name, bool is_set, std::initializer_list<Method> owners) {
    if (!is_set || std::ranges::count(owners, options.method) > 0) return absl::OkStatus();
    const auto append = [](std::string* out, Method method) { out->append(MethodName(method)); };
    return Invalid(name, " is for the ", absl::StrJoin(owners, " or ", append), " method, not for ",
                   MethodName(options.method));
  };
  using enum Method;
  const Options defaults;
  if (options.method == kRandom && options.k != defaults.k) {
    return Invalid("k is not for the random method, which copies rows and needs no neighbours");
  }
  RETURN_IF_ERROR(check("shrinkage", options.shrinkage != defaults.shrinkage, {kRandom}));
  RETURN_IF_ERROR(check("m", options.m != defaults.m, {kBorderline1, kBorderline2, kSvm}));
  RETURN_IF_ERROR(
      check("the number of clusters", options.clusters != defaults.clusters, {kKMeans}));
  RETURN_IF_ERROR(
      check("the cluster balance", options.cluster_balance != defaults.cluster_balance, {kKMeans}));
  return check("the density exponent", options.density_exponent.has_value(), {kKMeans});
}

}  // namespace

std::string_view MethodName(Method method) {
  constexpr std::string_view kNames[] = {"smote",  "random", "borderline1", "borderline2",
                                         "adasyn", "svm",    "kmeans"};
  return kNames[static_cast<int>(method)];
}

absl::Status Validate(const Options& options) {
  RETURN_IF_ERROR(CheckSizes(options));
  RETURN_IF_ERROR(CheckRange("k", options.k, 1, kMaxNeighbors));
  RETURN_IF_ERROR(CheckRange("m", options.m, 1, kMaxNeighbors));
  RETURN_IF_ERROR(CheckRange("the number of clusters", options.clusters, 1, kMaxClusters));
  RETURN_IF_ERROR(CheckRange("the cluster balance", options.cluster_balance, 0.0, 1.0));
  RETURN_IF_ERROR(CheckNotNegative("the density exponent", options.density_exponent.value_or(0)));
  RETURN_IF_ERROR(CheckNotNegative("the shrinkage", options.shrinkage));
  return CheckOwners(options);
}

}  // namespace ballast::resample
