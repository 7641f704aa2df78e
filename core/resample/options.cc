#include "core/resample/options.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/methods/sampler.h"
#include "core/resample/share.h"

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

absl::Status CheckValue(const Parameter& parameter, double value) {
  const std::string field = absl::StrCat("`", parameter.name, "`");
  if (parameter.most < std::numeric_limits<double>::max()) {
    return CheckRange(field, value, parameter.least, parameter.most);
  }
  if (std::isfinite(value) && value >= parameter.least) return absl::OkStatus();
  return Invalid(field, " must be a finite number of at least ", parameter.least, ", not ", value);
}

// A parameter that the method would ignore must be left at its default.
absl::Status CheckParameter(const Parameter& parameter, const Options& options) {
  const std::optional<double> value = parameter.In(options);
  if (value == parameter.default_value) return absl::OkStatus();
  RETURN_IF_ERROR(CheckValue(parameter, *value));
  const std::string_view name = parameter.name;
  std::vector<std::string_view> owners;
  for (const Sampler& sampler : Samplers()) {
    if (std::ranges::count(sampler.parameters, name, &Parameter::name) > 0) {
      owners.push_back(sampler.name);
    }
  }
  if (std::ranges::count(owners, options.method) > 0) return absl::OkStatus();
  return Invalid("`", name, "` is for the ", absl::StrJoin(owners, " or "), " method, not for ",
                 options.method);
}

absl::Status CheckControlPoints(const Options& options) {
  const std::vector<ControlPoint>& points = options.relevance;
  if (points.empty()) return absl::OkStatus();
  if (options.tail != Tail::kBoth) return Invalid("give `tail` or `relevance`, not both");
  if (points.size() == 1) {
    return Invalid("`relevance` needs at least two values, a common one and a rare one");
  }
  for (size_t i = 0; i < points.size(); ++i) {
    RETURN_IF_ERROR(CheckRange(absl::StrCat("the relevance of ", points[i].value),
                               points[i].relevance, 0.0, 1.0));
    if (i > 0 && points[i].value <= points[i - 1].value) {
      return Invalid("`relevance` gives the value ", points[i].value, " twice");
    }
  }
  return absl::OkStatus();
}

// Checks the options that go with one kind of label.
absl::Status CheckLabelKind(const Options& options) {
  const LabelKind kind = LabelKindOf(options.method);
  if (!options.label.empty() && !options.labels.empty()) {
    return Invalid("give `label` or `labels`, not both");
  }
  if (kind != LabelKind::kSet && !options.labels.empty()) {
    return Invalid("`labels` is for the mlsmote method, not for ", options.method);
  }
  if (kind != LabelKind::kNumber && (options.tail != Tail::kBoth || !options.relevance.empty())) {
    return Invalid(options.relevance.empty() ? "`tail`" : "`relevance`",
                   " is for the smogn method, not for ", options.method);
  }
  if (kind != LabelKind::kClass && options.clean != Cleaning::kNone) {
    return Invalid("`clean` needs one class for each row, so it does not apply to the ",
                   options.method, " method");
  }
  return CheckControlPoints(options);
}

absl::Status CheckShare(Share share, const Options& options) {
  RETURN_IF_ERROR(CheckShareCount(share.count));
  RETURN_IF_ERROR(CheckRange("the index of the share", share.index, 0, share.count - 1));
  if (!CanDivideSearch(options)) {
    return Invalid(options.clean == Cleaning::kNone
                       ? absl::StrCat("the ", options.method, " method")
                       : "a job with `clean`",
                   " cannot be divided into shares; run it as one job");
  }
  if (options.synthetic_only) return absl::OkStatus();
  return Invalid("a share holds only new rows, so it needs `synthetic_only`");
}

}  // namespace

std::optional<double> Parameter::In(const Options& options) const {
  const std::optional<double> value = Field<double>{name}.Find(options.fields);
  return value ? value : default_value;
}

std::vector<std::string> MethodNames(LabelKind kind) {
  std::vector<std::string> names;
  for (const Sampler& sampler : Samplers()) {
    if (sampler.label_kind == kind) names.emplace_back(sampler.name);
  }
  return names;
}

LabelKind LabelKindOf(std::string_view method) {
  const Sampler* sampler = FindSampler(method);
  return sampler == nullptr ? LabelKind::kClass : sampler->label_kind;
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

absl::Status CheckSizes(const Options& options) {
  if (options.ratio && !options.counts.empty())
    return Invalid("give `ratio` or `counts`, not both");
  if (options.ratio && !(std::isfinite(*options.ratio) && *options.ratio > 0)) {
    return Invalid("the ratio must be a finite number above 0, not ", *options.ratio);
  }
  for (const TargetSize& count : options.counts) {
    RETURN_IF_ERROR(CheckRange<int64_t>(absl::StrCat("the count of class ", Quoted(count.label)),
                                        count.rows, 0, kMaxClassRows));
  }
  return absl::OkStatus();
}

absl::Status CheckShareCount(int count) {
  return CheckRange("the number of shares", count, 1, kMaxShares);
}

absl::Status Validate(const Options& options) {
  if (FindSampler(options.method) == nullptr) {
    std::vector<std::string_view> names;
    for (const Sampler& sampler : Samplers()) names.push_back(sampler.name);
    return Invalid("there is no method ", Quoted(options.method), "; choose from ",
                   absl::StrJoin(names, ", "));
  }
  RETURN_IF_ERROR(CheckSizes(options));
  RETURN_IF_ERROR(CheckLabelKind(options));
  RETURN_IF_ERROR(CheckRange("k", options.k, 1, kMaxNeighbors));
  if (!TakesK(options.method) && options.k != Options().k) {
    return Invalid("`k` does not apply to the ", options.method,
                   " method, which copies rows and needs no neighbours");
  }
  for (const Parameter& parameter : AllParameters()) {
    RETURN_IF_ERROR(CheckParameter(parameter, options));
  }
  return options.share ? CheckShare(*options.share, options) : absl::OkStatus();
}

}  // namespace ballast::resample
